"""A clinic's phone line in three stages: greet the caller, check their date of birth, then discuss the appointment.

With no key it really listens and speaks, through Whisper and Piper (`speech.py`), and the few rules in `rules.py` do
its thinking. Set LIVE_MODEL to a Gemini Live model to use that instead.
"""

import os

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm
from google.adk.workflow import Workflow
from pydantic import BaseModel

from . import rules
from .speech import LocalLive, PiperVoice, WhisperEars
from .tools import get_appointment, validate_date_of_birth


class Greeted(BaseModel):
    name: str


class Verified(BaseModel):
    verified: bool


def live_model(stage: rules.Stage) -> str | BaseLlm:
    return os.environ.get("LIVE_MODEL") or LocalLive(rules.Rules(stage=stage), stt=WhisperEars(), tts=PiperVoice())


greeter = LlmAgent(
    name="greeter",
    mode="task",
    model=live_model(rules.greet),
    instruction="You answer the phone at Riverside Clinic. Greet the caller, get their name, and finish the task.",
    output_schema=Greeted,
)
verifier = LlmAgent(
    name="verifier",
    mode="task",
    model=live_model(rules.verify),
    instruction=(
        "Ask for the caller's date of birth and read it back. Once they confirm it, call validate_date_of_birth. "
        "Allow one more try if it is wrong, then finish the task. Say nothing about any appointment."
    ),
    tools=[validate_date_of_birth],
    output_schema=Verified,
)
appointments = LlmAgent(
    name="appointments",
    mode="task",
    model=live_model(rules.discuss),
    instruction=(
        "Call get_appointment, tell the caller what it gives, and answer their questions from it. "
        "If it refuses, or when they have no more questions, say goodbye and finish the task."
    ),
    tools=[get_appointment],
)

root_agent = Workflow(name="live_workflow", edges=[("START", greeter, verifier, appointments)])
