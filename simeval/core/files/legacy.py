"""Older and neighbouring evalset formats, rewritten as today's cases."""

from typing import Any

from pydantic import ConfigDict

from simeval.core.config.base import Settings
from simeval.core.diagnostics import Place
from simeval.core.files.documents import Document, read_document, snake_case
from simeval.core.files.validation import refuse_near_misses, validate

RawCase = tuple[Any, Place]


class _ToolUse(Settings):
    model_config = ConfigDict(extra="allow")

    tool_name: str
    tool_input: dict[str, Any] = {}
    mock_tool_output: Any = None


class _Said(Settings):
    author: str
    text: str


class Turn(Settings):
    model_config = ConfigDict(extra="allow")

    query: str
    reference: str | None = None
    expected_tool_use: list[_ToolUse] = []
    expected_intermediate_agent_responses: list[_Said | str] = []

    def modern(self) -> dict[str, Any]:
        uses = self.expected_tool_use
        return {
            "user_content": {"role": "user", "parts": [{"text": self.query}]},
            "final_response": {"role": "model", "parts": [{"text": self.reference}]} if self.reference else None,
            "intermediate_data": {
                "tool_uses": [{"name": use.tool_name, "args": use.tool_input} for use in uses],
                "tool_responses": [
                    {"name": use.tool_name, "response": output if isinstance(output, dict) else {"result": output}}
                    for use in uses
                    if (output := use.mock_tool_output) is not None
                ],
                "intermediate_responses": [
                    said if isinstance(said, str) else [said.author, [{"text": said.text}]]
                    for said in self.expected_intermediate_agent_responses
                ],
            },
        }


class _Session(Settings):
    model_config = ConfigDict(extra="ignore")

    app_name: str = "app"
    user_id: str = "test_user_id"
    state: dict[str, Any] = {}
    events: list[Any] = []


class NamedCase(Settings):
    model_config = ConfigDict(extra="allow")

    name: str
    data: list[Any]
    initial_session: _Session | None = None


class DatasetRow(Settings):
    """As agents-cli writes a case: one prompt, and perhaps a reference."""

    model_config = ConfigDict(extra="allow")

    eval_case_id: str | None = None
    prompt: Any
    reference: Any = None


def cases_from_list(document: Document, eval_set_id: str) -> list[RawCase]:
    """A list of named cases, or a flat list of turns that together are one case."""
    if not any(isinstance(item, dict) and "data" in item for item in document.data):
        case = _case(eval_set_id, document.data, document.place, _session_beside(document))
        return [(case, document.place)] if case else []
    cases = []
    for index, item in enumerate(document.data):
        place = document.place.at(index)
        refuse_near_misses(NamedCase, item, place)
        if named := validate(NamedCase, item, place):
            session = named.initial_session or _session_beside(document)
            if case := _case(named.name, named.data, place.at("data"), session):
                cases.append(((named.model_extra or {}) | case, place))
    return cases


def from_dataset_row(case: Any, place: Place) -> RawCase:
    """Any other case is returned as it is."""
    if not isinstance(case, dict) or case.get("prompt") is None:
        return case, place
    if {*map(snake_case, case)} & {"conversation", "conversation_scenario"}:
        return case, place
    refuse_near_misses(DatasetRow, case, place)
    row = {snake_case(key): value for key, value in case.items()}
    prompt, reference = row.pop("prompt"), row.pop("reference", None)
    if isinstance(reference, dict):
        reference = reference.get("response", reference)
    eval_id = row.pop("eval_case_id", None) or f"case_{int(place.path[-1]) + 1}"
    turn = {"user_content": _content(prompt), "final_response": _content(reference)}
    return {"eval_id": eval_id} | row | {"conversation": [turn]}, place


def _content(message: Any) -> Any:
    return {"parts": [{"text": message}]} if isinstance(message, str) else message


def _case(eval_id: str, turns: list[Any], place: Place, session: _Session | None) -> dict[str, Any] | None:
    conversation = []
    for index, raw in enumerate(turns):
        refuse_near_misses(Turn, raw, place.at(index))
        if turn := validate(Turn, raw, place.at(index)):
            for number, use in enumerate(turn.expected_tool_use):
                refuse_near_misses(_ToolUse, use.model_extra, place.at(index, "expected_tool_use", number))
            conversation.append(turn.modern())
    if len(conversation) < len(turns):
        return None
    return {"eval_id": eval_id, "conversation": conversation, "session_input": session and session.model_dump()}


def _session_beside(document: Document) -> _Session | None:
    path = document.path.with_name("initial.session.json")
    session = read_document(path, document.place.diagnostics) if path.exists() else None
    return validate(_Session, session.data, session.place) if session else None
