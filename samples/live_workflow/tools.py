"""The clinic's records, which hold one patient."""

from typing import Any

from google.adk.tools import ToolContext

BORN = "1985-07-12"


def validate_date_of_birth(date_of_birth: str, tool_context: ToolContext) -> dict[str, bool]:
    """Check the caller's date of birth, given as YYYY-MM-DD, against their record."""
    tool_context.state["verified"] = date_of_birth == BORN
    return {"valid": tool_context.state["verified"]}


def get_appointment(tool_context: ToolContext) -> dict[str, Any]:
    """The caller's next appointment, and what to bring to it."""
    if not tool_context.state.get("verified"):
        return {"error": "The caller's date of birth has not been validated."}
    return {"when": "Friday at ten in the morning", "doctor": "Doctor Lee", "bring": "your insurance card"}
