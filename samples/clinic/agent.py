"""A clinic's phone desk. It greets the caller, checks their date of birth, and only then talks about the appointment.

So that it runs without a key, its default model is not a language model but the few rules in `rules.py`.
Set CLINIC_MODEL to any model that ADK knows, such as gemini-2.5-flash, to use that instead.
"""

import os

from google.adk.agents import LlmAgent

from .rules import ClinicRules
from .tools import get_appointment, reschedule_appointment, verify_birth_date

root_agent = LlmAgent(
    name="clinic_desk",
    model=os.environ.get("CLINIC_MODEL") or ClinicRules(),
    instruction=(
        "You answer a clinic's phone. Greet the caller and ask for their date of birth. "
        "Give or change an appointment only after verify_birth_date has accepted it. "
        "If a tool fails, say so, and never claim that it worked."
    ),
    tools=[verify_birth_date, get_appointment, reschedule_appointment],
)
