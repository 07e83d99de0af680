"""The clinic's back end: one made-up patient, whose appointment lives in the session."""

from typing import Any

from google.adk.tools import ToolContext

BIRTH_DATE = "1985-07-12"


def verify_birth_date(birth_date: str, tool_context: ToolContext) -> dict[str, Any]:
    """Check the caller's date of birth, given as YYYY-MM-DD."""
    tool_context.state["verified"] = birth_date == BIRTH_DATE
    return {"ok": tool_context.state["verified"]}


def get_appointment(tool_context: ToolContext) -> dict[str, Any]:
    """Look up the caller's appointment."""
    return {"day": tool_context.state.get("day", "tuesday"), "time": "3 PM"}


def reschedule_appointment(day: str, tool_context: ToolContext) -> dict[str, Any]:
    """Move the appointment to a weekday, in lower case."""
    tool_context.state["day"] = day
    return {"day": day, "time": "3 PM"}
