"""The agent that the benchmarks run."""

import os

from google.adk.agents import LlmAgent

PADDING = "Shipped on time. " * (int(os.environ.get("DESK_ANSWER_BYTES", "0")) // 17)


def look_up(order: str) -> dict:
    """Look up the status of an order."""
    return {"order": order, "status": "shipped", "notes": PADDING}


root_agent = LlmAgent(
    name="desk",
    model="gemini-2.5-flash",
    instruction="You answer questions about orders. Look an order up before you say anything about it.",
    tools=[look_up],
)
