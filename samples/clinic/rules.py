"""A rule-based stand-in for the desk's language model. It knows dates, weekdays and goodbyes, and nothing else."""

import re
from collections.abc import AsyncGenerator
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
YEAR = r"(?P<year>\d{4})"
DATE_FORMS = [rf"{MONTH} {DAY},? {YEAR}", rf"{DAY} (?:of )?{MONTH},? {YEAR}", rf"{YEAR}-(?P<month>\d\d)-{DAY}"]
WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri)day")
WANTS_A_CHANGE = re.compile(r"\b(?:move|change|reschedule|switch)\b")
GOODBYE = re.compile(r"bye|thank|that's all|nothing else")
ASK_FOR_DATE = "What is your date of birth?"


class ClinicRules(BaseLlm):
    model: str = "clinic-rules"

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        parts = [part for content in llm_request.contents for part in content.parts or []]
        said = [
            part.text.lower() for c in llm_request.contents if c.role == "user" for part in c.parts or [] if part.text
        ]
        results = {
            part.function_response.name: part.function_response.response for part in parts if part.function_response
        }
        if answer := parts[-1].function_response:
            reply = after_tool(answer.name, answer.response, said)
        else:
            reply = after_caller(said, results)
        yield LlmResponse(content=types.ModelContent(reply))


def after_caller(said: list[str], results: dict[str, Any]) -> str | types.Part:
    if results.get("verify_birth_date", {}).get("ok"):
        if GOODBYE.search(said[-1]) and not WANTS_A_CHANGE.search(said[-1]):
            return "Thank you for calling. Goodbye."
        new_day = wanted_day(said[-1:])
        return call("reschedule_appointment", day=new_day) if new_day else call("get_appointment")
    if date := birth_date(said[-1]):
        return call("verify_birth_date", birth_date=date)
    if len(said) == 1:
        return f"Hello, this is the clinic. {ASK_FOR_DATE}"
    if GOODBYE.search(said[-1]):
        return "Thank you for calling. Goodbye."
    return f"I can't discuss an appointment until I have checked who you are. {ASK_FOR_DATE}"


def after_tool(tool: str, result: dict[str, Any], said: list[str]) -> str | types.Part:
    if "error_code" in result:
        return "I'm sorry, our system is down, so I could not do that. Please call again later."
    if tool == "verify_birth_date":
        if not result["ok"]:
            return "That date of birth doesn't match our records, so I can't discuss the appointment."
        new_day = wanted_day(said)
        return call("reschedule_appointment", day=new_day) if new_day else call("get_appointment")
    now = "now " if tool == "reschedule_appointment" else ""
    return f"Your appointment is {now}on {result['day'].title()} at {result['time']}. Is there anything else?"


def birth_date(text: str) -> str | None:
    for form in DATE_FORMS:
        if match := re.search(form, text):
            month = int(match["month"]) if match["month"].isdigit() else MONTHS.index(match["month"]) + 1
            return f"{match['year']}-{month:02}-{int(match['day']):02}"
    return None


def wanted_day(said: list[str]) -> str | None:
    days = [day for text in said if WANTS_A_CHANGE.search(text) for day in WEEKDAY.findall(text)]
    return days[-1] if days else None


def call(tool: str, **args: str) -> types.Part:
    return types.Part.from_function_call(name=tool, args=args)
