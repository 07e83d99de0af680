"""A rule-based stand-in for each stage's language model. It sees only what Whisper heard."""

import re
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai.types import ModelContent, Part

YES = re.compile(r"(?i)\b(yes|yeah|yep|correct|right)\b")
NO = re.compile(r"(?i)\b(no|not|wrong)\b")
DONE = re.compile(r"(?i)\b(no|nothing|all|thanks?|\w*bye)\b")
NAME = re.compile(r"(?:(?i:name is|this is|it's|it is|I am|I'm) |^\W*(?=\w+ \w+\W*$))([A-Z]\w+(?: [A-Z]\w+)?)")
DATE = re.compile(r"([A-Za-z]{3})[a-z]* (?:the )?(\d\d?)(?:st|nd|rd|th)?[,.]? (\d{4})")


@dataclass
class Call:
    """What one stage has been through so far."""

    heard: list[str]
    """From the caller, since this stage first spoke."""
    results: list[dict[str, Any]]
    tool_just_answered: bool


Stage = Callable[[Call], list[str | Part]]


def greet(call: Call) -> list[str | Part]:
    if call.heard and (name := NAME.search(call.heard[-1])):
        return [tool("finish_task", name=name[1])]
    return ["Sorry, what is your name?" if call.heard else "Hello, this is Riverside Clinic. What is your name?"]


def verify(call: Call) -> list[str | Part]:
    if call.tool_just_answered:
        valid = call.results[-1].get("valid", False)
        if valid or len(call.results) > 1:
            return [tool("finish_task", verified=valid)]
        return ["That does not match our records. What is your date of birth?"]
    now, before = (date_in(text) for text in ["", "", *call.heard][:-3:-1])
    if before and now in (None, before) and YES.search(call.heard[-1]) and not NO.search(call.heard[-1]):
        return [tool("validate_date_of_birth", date_of_birth=before.isoformat())]
    if now:
        return [f"I heard {now:%B} {now.day}, {now.year}. Is that right?"]
    return ["Thank you. What is your date of birth?"]


def discuss(call: Call) -> list[str | Part]:
    if not call.results:
        return [tool("get_appointment")]
    visit = call.results[-1]
    if "when" not in visit:
        return ["I am sorry, I can't help with that today. Goodbye.", tool("finish_task", result="refused")]
    if call.tool_just_answered:
        return [f"Your appointment is on {visit['when']}, with {visit['doctor']}. Do you have any questions?"]
    if "bring" in call.heard[-1].lower() and "?" in call.heard[-1]:
        return [f"Please bring {visit['bring']}. Anything else?"]
    if DONE.search(call.heard[-1]):
        return ["Thank you for calling. Goodbye.", tool("finish_task", result="done")]
    return ["I can tell you what to bring. Anything else?"]


def date_in(text: str) -> date | None:
    try:
        return datetime.strptime(" ".join(DATE.findall(text)[-1]), "%b %d %Y").date()
    except (IndexError, ValueError):
        return None


def tool(name: str, /, **args: Any) -> Part:
    return Part.from_function_call(name=name, args=args)


class Rules(BaseLlm):
    model: str = "phone-rules"
    stage: Stage

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        contents = llm_request.contents
        own = contents[next((n for n, content in enumerate(contents) if content.role == "model"), len(contents)) :]
        parts = [(content.role, part) for content in own for part in content.parts or []]
        call = Call(
            heard=[part.text for role, part in parts if role == "user" and part.text is not None],
            results=[part.function_response.response or {} for _, part in parts if part.function_response],
            tool_just_answered=bool(parts and parts[-1][1].function_response),
        )
        yield LlmResponse(content=ModelContent(self.stage(call)))
