"""Tools and instructions as their author wrote them. ADK's own wording stays out, so that recordings outlive it."""

from typing import Any, get_type_hints

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.llm_agent import LlmAgent
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.utils.instructions_utils import inject_session_state
from google.genai import types
from pydantic import PydanticUserError, TypeAdapter

from simeval.core.case import text_of
from simeval.core.transcript import ToolDescription
from simeval.engine.adk_hooks import declaration_of

CONTROL_FLOW = frozenset(
    {"transfer_to_agent", "finish_task", "exit_loop", "task_completed", "set_model_response", "adk_request_input"}
)


def is_control_flow(tool: BaseTool) -> bool:
    runs_a_workflow = hasattr(getattr(tool, "node", None), "graph")
    return tool.name in CONTROL_FLOW or isinstance(tool, AgentTool) or runs_a_workflow


def describe_tool(tool: BaseTool, *, with_response: bool = False) -> ToolDescription:
    if tool.name in CONTROL_FLOW or not (declared := declaration_of(tool)):
        return ToolDescription(name=tool.name)
    return ToolDescription(
        name=tool.name,
        description=" ".join((tool.description or declared.description or "").split()),
        parameters=_schema(declared.parameters_json_schema, declared.parameters),
        response=_response_schema(tool, declared) if with_response else None,
    )


async def own_instructions(agent: LlmAgent, context: CallbackContext) -> str | None:
    """None where a function makes them, since calling it again could give other words or have effects."""
    static = agent.static_instruction
    templates = [getattr(agent.root_agent, "global_instruction", ""), agent.instruction]
    if not all(isinstance(template, str) for template in templates):
        return None
    filled = [await inject_session_state(text, context) if "{" in text else text for text in map(str, templates)]
    fixed = text_of(static) if isinstance(static, types.Content) else str(static or "")
    return "\n\n".join(filter(None, (filled[0], fixed, filled[1])))


def _response_schema(tool: BaseTool, declared: types.FunctionDeclaration) -> dict[str, Any] | None:
    schema = _schema(declared.response_json_schema, declared.response)
    if function := getattr(tool, "func", None):  # ADK declares a function's return type only to Vertex AI
        try:
            schema = TypeAdapter(get_type_hints(function)["return"]).json_schema(mode="serialization")
        except (KeyError, NameError, TypeError, PydanticUserError):
            return None
    if schema.get("type") in ("string", "number", "integer", "boolean", "array"):  # ADK wraps what isn't an object
        definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
        return {"type": "object", "properties": {"result": schema}, "required": ["result"], **definitions}
    return schema if schema.get("properties") else None


def _schema(json_schema: Any, older_form: types.Schema | None) -> dict[str, Any]:
    if not json_schema and older_form:
        json_schema = older_form.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    schema: dict[str, Any] = _without_titles(json_schema or {})
    return schema


def _without_titles(schema: Any) -> Any:
    """Titles only repeat the names, and cost the judge tokens."""
    if isinstance(schema, dict):
        return {k: _without_titles(v) for k, v in sorted(schema.items()) if k != "title" or not isinstance(v, str)}
    return [_without_titles(item) for item in schema] if isinstance(schema, list) else schema
