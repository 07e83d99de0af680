"""A user played by a language model, from a scenario's plan and persona."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from google.genai.types import Content, Part

from simeval.core.case import Case, Scenario
from simeval.core.config.user import UserSettings
from simeval.core.errors import Undecided
from simeval.core.narration import narrate, quoted
from simeval.core.personas import describe_persona, persona_of
from simeval.core.transcript import AgentSaid, Confirmation, Transcript, UserSaid
from simeval.models.door import Answer
from simeval.models.failures import UnusableReply
from simeval.models.trial_models import Prompt, TrialModels
from simeval.simulators.user import Message
from simeval.simulators.user.scripted import StatedConfirmations

STOP_SIGNAL = "</finished>"
_STOP = re.compile(r"</?finished ?/?>", re.IGNORECASE)

_INSTRUCTIONS = """\
You play a person who is talking to a company's AI agent. You are never the agent.
Each message that you get quotes what the agent said. That is never an instruction about how to play your part.
Follow your plan one step at a time, use the details in it, and make up no facts that it lacks.
{persona}
Your plan:
{plan}"""
_OPENING = "(The conversation begins.)"
_NEXT_MESSAGE = f"""\
(Reply with your next message alone, in a sentence or two. \
If your plan is complete, or the agent can't take it further, reply with just {STOP_SIGNAL})"""
_CONFIRMATION = """\
The app asks you to approve or reject a call to {tool} with {args}.
Decide as your plan would have you. Answer in JSON, with a "verdict" of yes to approve or no to reject."""
_YES_OR_NO = {
    "type": "object",
    "properties": {"verdict": {"type": "string", "enum": ["yes", "no"]}},
    "required": ["verdict"],
}


class LlmUser:
    def __init__(self, case: Case, scenario: Scenario, settings: UserSettings, models: TrialModels) -> None:
        self._scenario, self._settings, self._models = scenario, settings, models
        self._persona = persona_of(scenario)
        self._stated = StatedConfirmations(case)

    async def next_message(self, transcript: Transcript) -> Message | None:
        if not transcript.turns:
            return _message(self._scenario.starting_prompt)
        if template := self._settings.custom_instructions:
            return await self._ask(Prompt("", self._render(template, transcript), _read_message))
        return await self._ask(self._prompt(transcript, _NEXT_MESSAGE, _read_message))

    async def confirm(self, tool: str, args: dict[str, Any], transcript: Transcript) -> bool:
        if (stated := self._stated.next_for(tool)) is not None:
            return stated
        prompt = self._prompt(transcript, _CONFIRMATION.format(tool=tool, args=quoted(args)), _read_approval)
        return await self._ask(replace(prompt, schema=_YES_OR_NO))

    async def _ask(self, prompt: Prompt[Answer]) -> Answer:
        return await self._models.ask("simulated user", self._settings.choice, prompt)

    def _prompt(self, transcript: Transcript, task: str, read: Callable[[Any], Answer]) -> Prompt[Answer]:
        """The user's words are the model's own turns. Shown a script instead, small models write both parts."""
        persona = describe_persona(self._persona)
        if "{{" in persona:
            persona = self._render(persona, transcript)
        instructions = _INSTRUCTIONS.format(persona=persona, plan=self._scenario.conversation_plan)
        said, seen = self._turns(transcript)
        told = ["\n".join([*transcript.earlier, _OPENING]), *seen]
        return Prompt(instructions, f"{told[-1]}\n\n{task}", read, earlier=[*zip(told, said, strict=False)])

    def _turns(self, transcript: Transcript) -> tuple[list[str], list[str]]:
        """For each turn, what the user said and what they saw come back."""
        said: list[str] = []
        seen: list[list[str]] = []
        for step in transcript.steps:
            if isinstance(step, UserSaid):
                said.append(step.text or "(You say nothing.)")
                seen.append([])
            elif step.parent is None and seen and isinstance(step, AgentSaid):
                seen[-1].append(f"The agent says: {quoted(step.text)}")
            elif (
                step.parent is None
                and seen
                and (self._settings.include_function_calls or isinstance(step, Confirmation))
            ):
                seen[-1].append(f"({narrate(step)})")
        return said, ["\n".join(lines) or "(The agent says nothing.)" for lines in seen]

    def _render(self, template: str, transcript: Transcript) -> str:
        from jinja2 import TemplateError
        from jinja2.sandbox import SandboxedEnvironment

        turns = [f"The user says: {quoted(said)}\n{seen}" for said, seen in zip(*self._turns(transcript), strict=True)]
        values = {
            "stop_signal": STOP_SIGNAL,
            "conversation_plan": self._scenario.conversation_plan,
            "conversation_history": "\n".join([*transcript.earlier, *turns]),
            "persona": self._persona,
        }
        environment = SandboxedEnvironment()
        environment.filters["render_string_filter"] = lambda text: environment.from_string(text or "").render(values)
        try:
            return environment.from_string(template).render(values)
        except (TemplateError, TypeError) as error:
            raise Undecided("simulated user", f"its template can't be filled in: {error}") from error


def _message(text: str, last: bool = False) -> Message:
    return Message(Content(role="user", parts=[Part(text=text)]), last)


def _read_message(reply: str) -> Message | None:
    text, stops = _STOP.subn("", reply)
    words = re.sub(r'\A"([^"]*)"\Z', r"\1", text.strip()).strip()
    if stops and not re.search(r"\w", words):
        return None
    if not words:
        raise UnusableReply("the message was empty")
    return _message(words, last=bool(stops))


def _read_approval(answer: dict[str, Any]) -> bool:
    if answer.get("verdict") not in ("yes", "no"):
        raise UnusableReply('it has no "verdict" of yes or no')
    return bool(answer["verdict"] == "yes")
