"""JSON Schemas for editors, which accept what the loader accepts: both spellings of each key, nulls and comments."""

from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, create_model
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from simeval.core.case import PERSONAS, Case
from simeval.core.config import Config
from simeval.core.files.evalsets import EvalSetFile
from simeval.core.files.legacy import DatasetRow, NamedCase, Turn
from simeval.criteria.efficiency import Measure
from simeval.criteria.registry import CRITERIA

_NULL = {"type": "null"}
_COMMENTS: JsonSchemaValue = {"patternProperties": {r"^(_|\$schema$)": {}}}
# What validators turn into the field's own type before it is checked.
_ALSO_WRITTEN_AS: dict[str, JsonSchemaValue] = {
    "match_type": {"anyOf": [{"enum": [0, 1, 2]}, {"type": "string", "pattern": "^[A-Za-z_ -]+$"}]},
    "mock_strategy_type": {"enum": [0, 1, 2]},
    "user_persona": {"enum": [*PERSONAS]},
    "intermediate_responses": {"type": "array", "items": {"type": ["string", "array"]}},
}


class _AsPeopleWrite(GenerateJsonSchema):
    def model_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().model_schema(schema)
        properties, required = result.get("properties", {}), result.pop("required", [])
        for name, value in [*properties.items()]:
            others = [_ALSO_WRITTEN_AS[name]] if name in _ALSO_WRITTEN_AS else []
            others += [] if name in required or _NULL in value.get("anyOf", ()) else [_NULL]
            if isinstance(value.get("additionalProperties"), dict):
                value |= _COMMENTS | {"additionalProperties": {"anyOf": [value["additionalProperties"], _NULL]}}
            properties[name] = properties[to_camel(name)] = {"anyOf": [value, *others]} if others else value
        spellings = [dict.fromkeys([name, to_camel(name)]) for name in required]
        either = [{"anyOf": [{"required": [key]} for key in keys]} for keys in spellings]
        return result | _COMMENTS | ({"allOf": either} if either else {})

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        """Not `oneOf`: an empty object is a member of several."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def config_schema() -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: (kind if issubclass(kind, Measure) else kind | float, None) for name, kind in CRITERIA.items()
    }
    criteria = create_model("Criteria", __config__=ConfigDict(extra="allow"), **fields)  # custom metrics have any name
    return _schema(create_model("SimevalConfig", __base__=Config, criteria=(criteria, None)))


def evalset_schema() -> dict[str, Any]:
    evalset: Any = create_model("SimevalEvalSet", __base__=EvalSetFile, eval_cases=(list[Case | DatasetRow], ...))
    return _schema(evalset | list[Turn] | list[NamedCase])


def _schema(kind: type[BaseModel] | Any) -> dict[str, Any]:
    schema = TypeAdapter(kind).json_schema(by_alias=False, schema_generator=_AsPeopleWrite)
    return {"$schema": GenerateJsonSchema.schema_dialect} | schema
