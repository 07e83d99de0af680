"""A transcript as ADK's `Invocation`s, for custom metrics, ADK's own evaluators and its result files."""

from typing import Any

from google.adk.evaluation.app_details import AgentDetails, AppDetails
from google.adk.evaluation.eval_case import Invocation
from google.genai import types

from simeval.core.case import Case
from simeval.core.transcript import AgentSaid, Step, ToolAnswered, ToolCalled, Transcript, UserSaid

Data = dict[str, Any]


def invocations(case: Case, transcript: Transcript) -> list[Invocation]:
    made = [Invocation.model_validate(invocation_data(transcript, turn)) for turn in transcript.turn_numbers]
    for turn, invocation in enumerate(made, 1):
        scripted = case.script[turn - 1].rubrics if turn <= len(case.script) else None
        invocation.rubrics = [*(case.rubrics or []), *(scripted or [])] or None
        invocation.app_details = _app_details(transcript, turn)
    return made


def invocation_data(transcript: Transcript, turn: int) -> Data:
    """As JSON data, which a result file of thousands of turns can use without building ADK's models."""
    steps = [step for step in transcript.steps_in(turn) if step.parent is None]
    final, effort = transcript.final_reply(turn), transcript.turns[turn - 1]
    events: list[Data] = [
        {"author": step.author, "content": content}
        for step in steps
        if step is not final and (content := _content(step, transcript))
    ]
    if effort.tokens is not None and steps:
        usage = {
            "prompt_token_count": effort.tokens - effort.output_tokens,
            "candidates_token_count": effort.output_tokens,
            "total_token_count": effort.tokens,
        }
        events.append({"author": steps[-1].author, "usage_metadata": usage})
    return {
        "invocation_id": f"turn-{turn}",
        "user_content": _message("user", text="\n".join(step.text for step in steps if isinstance(step, UserSaid))),
        "final_response": _message("model", text=final.text) if final else None,
        "intermediate_data": {"invocation_events": events},
        "duration": round(effort.seconds, 3),
    }


def _content(step: Step, transcript: Transcript) -> Data | None:
    if isinstance(step, AgentSaid):
        return _message("model", text=step.text)
    if isinstance(step, ToolCalled) and step.by_model:
        return _message("model", function_call={"id": f"step-{step.number}", "name": step.tool, "args": step.args})
    if isinstance(step, ToolAnswered) and getattr(transcript.step(step.call), "by_model", False):
        result = step.result if isinstance(step.result, dict) else {"result": step.result}
        return _message("user", function_response={"id": f"step-{step.call}", "name": step.tool, "response": result})
    return None


def _message(role: str, **part: Any) -> Data:
    return {"role": role, "parts": [part]}


def _app_details(transcript: Transcript, turn: int) -> AppDetails:
    details = {}
    for name, agent in transcript.agents.items():
        declarations = [
            types.FunctionDeclaration(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters
            )
            for tool in agent.tools
        ]
        tools = [types.Tool(function_declarations=declarations)] if declarations else []
        details[name] = AgentDetails(name=name, instructions=agent.as_of(turn).instructions, tool_declarations=tools)
    return AppDetails(agent_details=details)
