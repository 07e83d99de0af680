"""The one conversation loop, for text and Live, and how it ends."""

import asyncio
import inspect
import logging
from contextlib import nullcontext
from typing import Protocol

from google.adk.runners import Runner
from google.genai.types import Content

from simeval.core.errors import Undecided
from simeval.core.transcript import StopReason, Transcript
from simeval.engine.adk_hooks import current_trial
from simeval.engine.agent import describe_crash
from simeval.engine.stage import Stage
from simeval.engine.text_channel import TextChannel
from simeval.simulators.user import User
from simeval.simulators.user.llm import LlmUser
from simeval.simulators.user.scripted import ScriptedUser

_SECONDS_TO_WIND_DOWN = 3
logger = logging.getLogger(__name__)


class Channel(Protocol):
    """What carries the user's words to the agent, and records what comes back."""

    async def exchange(self, message: Content) -> None:
        """Play one turn to its end."""

    @property
    def agent_finished(self) -> bool: ...

    async def close(self) -> None: ...


async def play(stage: Stage, *, tool_threads: bool) -> Transcript:
    """Always gives a transcript with a stop reason, whatever the agent does."""
    limit = stage.planned.config.trial_timeout_seconds
    task = asyncio.create_task(_perform(stage, tool_threads))
    try:
        while not stage.stopped.done():
            await asyncio.wait([stage.stopped], timeout=max(0.01, limit - stage.clock.now()))
            if stage.clock.now() >= limit:
                time_out(stage)
    finally:
        if not task.done():
            task.cancel()
            await asyncio.wait([task], timeout=_SECONDS_TO_WIND_DOWN)  # code that ignores this is left behind
    await stage.keep_final_state()
    return stage.transcript


def time_out(stage: Stage, doing: str = "") -> None:
    limit = stage.planned.config.trial_timeout_seconds
    since, model = min(stage.models.waiting_since.values(), default=(stage.clock.now(), ""))
    if stage.clock.now() - since > limit / 2:
        stage.stop("harness_error", f"model service: {model} had not answered when the trial's {limit:g} s ran out")
    else:
        stage.stop("agent_timeout", f"The trial was still going after {limit:g} s (trial_timeout_seconds){doing}.")


async def _perform(stage: Stage, tool_threads: bool) -> None:
    current_trial.set(stage)
    try:
        if stage.agent.reset and inspect.isawaitable(pending := stage.agent.reset()):
            await pending
        user = _user(stage)
        channel = _channel(stage, await stage.open(), user, tool_threads)
        try:
            ending = await _converse(stage, user, channel)
        finally:
            await channel.close()
        stage.stop(*ending)
    except Undecided as error:
        stage.stop("harness_error", str(error))
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        task = asyncio.current_task()
        if not stage.transcript.stop_reason and not (task and task.cancelling()):
            logger.error("%s: the agent raised", stage.key, exc_info=error)
            stage.stop("agent_error", describe_crash(error))


async def _converse(stage: Stage, user: User, channel: Channel) -> tuple[StopReason, str]:
    scripted = bool(stage.planned.case.script)
    turn_limit = -1 if scripted else stage.planned.config.user_simulator_config.max_allowed_invocations
    while True:
        # With no turn limit the user's time counts too, or a quick agent could be kept talking for days.
        with stage.clock.paused() if turn_limit != -1 else nullcontext():
            message = await user.next_message(stage.transcript)
        if message is None:
            return "script_finished" if scripted else "user_finished", ""
        if len(stage.transcript.turns) == turn_limit and not message.last:
            return "turn_limit", f"The user had more to say after {turn_limit} turns (max_allowed_invocations)."
        await channel.exchange(message.content)
        if message.last:
            return "user_finished", ""
        if channel.agent_finished:
            return "agent_finished", ""


def _user(stage: Stage) -> User:
    case = stage.planned.case
    if stage.planned.person:
        return stage.planned.person
    if scenario := case.conversation_scenario:
        return LlmUser(case, scenario, stage.planned.config.user_simulator_config, stage.models)
    return ScriptedUser(case)


def _channel(stage: Stage, runner: Runner, user: User, tool_threads: bool) -> Channel:
    config = stage.planned.config
    if config.live_model_config:
        from simeval.engine.voice.live_channel import LiveChannel

        return LiveChannel(stage, runner, config.live_model_config.timeout_seconds)
    if config.speaks:
        from simeval.engine.voice.spoken_channel import SpokenChannel

        return SpokenChannel(stage, runner, user, tool_threads=tool_threads)
    return TextChannel(stage, runner, user, tool_threads=tool_threads)
