"""A transcript as ADK's `Invocation`s, for custom metrics, ADK's own evaluators and its result files."""

from google.adk.evaluation.app_details import AgentDetails, AppDetails
from google.adk.evaluation.eval_case import Invocation, InvocationEvent, InvocationEvents
from google.genai import types

from simeval.core.transcript import AgentSaid, Step, ToolAnswered, ToolCalled, Transcript, UserSaid


def invocations(transcript: Transcript) -> list[Invocation]:
    return [_invocation(transcript, turn) for turn in transcript.turn_numbers]


def _invocation(transcript: Transcript, turn: int) -> Invocation:
    steps = [step for step in transcript.steps_in(turn) if step.parent is None]
    final = transcript.final_reply(turn)
    events = [
        InvocationEvent(author=step.author, content=content)
        for step in steps
        if step is not final and (content := _content(step, transcript))
    ]
    effort = transcript.turns[turn - 1]
    return Invocation(
        invocation_id=f"turn-{turn}",
        user_content=_message("user", types.Part(text="\n".join(s.text for s in steps if isinstance(s, UserSaid)))),
        final_response=_message("model", types.Part(text=final.text)) if final else None,
        intermediate_data=InvocationEvents(invocation_events=events),
        duration=round(effort.seconds, 3),
        app_details=_app_details(transcript, turn),
    )


def _content(step: Step, transcript: Transcript) -> types.Content | None:
    if isinstance(step, AgentSaid):
        return _message("model", types.Part(text=step.text))
    if isinstance(step, ToolCalled) and step.by_model:
        call = types.FunctionCall(id=f"step-{step.number}", name=step.tool, args=step.args)
        return _message("model", types.Part(function_call=call))
    if isinstance(step, ToolAnswered) and getattr(transcript.step(step.call), "by_model", False):
        response = types.FunctionResponse(id=f"step-{step.call}", name=step.tool, response=step.result)
        return _message("user", types.Part(function_response=response))
    return None


def _message(role: str, part: types.Part) -> types.Content:
    return types.Content(role=role, parts=[part])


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
