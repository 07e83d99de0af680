"""JSON Schemas for editors, which accept what the loader accepts: both spellings of each key, and comments."""

from typing import Any

from pydantic import BaseModel, ConfigDict, create_model
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from simeval.core.case import Case
from simeval.core.config import Config
from simeval.core.files.evalsets import EvalSetFile
from simeval.criteria.registry import CRITERIA


class _EitherSpelling(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().model_schema(schema)
        properties = result.get("properties", {})
        properties |= {to_camel(name): value for name, value in properties.items()}
        required = [name for name in result.pop("required", []) if name != "judge_model_options"]
        if either := [
            {"anyOf": [{"required": [key]} for key in dict.fromkeys([name, to_camel(name)])]} for name in required
        ]:
            result["allOf"] = either
        if "match_type" in properties:  # also numbers, and any case
            properties["match_type"] = properties["matchType"] = {
                "anyOf": [properties["match_type"], {"type": ["string", "integer"]}]
            }
        return result | {"patternProperties": {r"^(_|\$schema$)": {}}}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def config_schema() -> dict[str, Any]:
    fields: dict[str, Any] = {name: (kind | float | None, None) for name, kind in CRITERIA.items()}
    criteria = create_model("Criteria", __config__=ConfigDict(extra="allow"), **fields)  # custom metrics have any name
    return _schema(create_model("SimevalConfig", __base__=Config, criteria=(criteria | None, None)))


def evalset_schema() -> dict[str, Any]:
    return _schema(create_model("SimevalEvalSet", __base__=EvalSetFile, eval_cases=(list[Case], ...)))


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(by_alias=False, schema_generator=_EitherSpelling)
    return {"$schema": GenerateJsonSchema.schema_dialect} | schema
