"""A conversation over `Runner.run_live`, with a user who speaks or types."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from time import monotonic

from google.adk.agents.run_config import RunConfig
from google.adk.live import LiveRequestQueue
from google.adk.runners import Runner
from google.genai import types

from simeval.audio.clip import Clip
from simeval.core.case import is_audio, text_of
from simeval.core.errors import Undecided
from simeval.core.transcript import Speech, ToolAnswered, UserSaid
from simeval.engine.stage import Stage
from simeval.engine.voice.call import Call
from simeval.engine.voice.listener import Listener
from simeval.engine.voice.microphone import Microphone
from simeval.engine.voice.replies import LATE_WORDS_SECONDS
from simeval.models.live import Line
from simeval.simulators.user.voice import Utterance

_UNPACED_CHUNK_SECONDS = 0.5
_POLL_SECONDS = 0.02
_SECONDS_TO_HANG_UP = 1
_PATIENCE_SECONDS = 5
"""For more from a model that has spoken and then ended its turn, without a reply to the last thing it was given."""


class LiveChannel:
    def __init__(self, stage: Stage, runner: Runner, timeout: float) -> None:
        self._stage, self._runner, self._recorder, self._timeout = stage, runner, stage.recorder, timeout
        self._call = Call(stage)
        self._queue = LiveRequestQueue()
        self._line = stage.line = Line(stage.models, stage.transcript, is_over=lambda: self._queue.closed)
        self._listener = Listener(self._call)
        self._microphone = Microphone(self._call, self._send_sound)
        self._tasks: list[asyncio.Task[None]] = []
        self._run_ended = False
        self._barged_in = False
        self._worth_recording = True

    async def exchange(self, message: types.Content) -> None:
        turn, settings = len(self._stage.transcript.turns) + 1, self._call.settings
        self._worth_recording = False
        utterance = await self._call.caller.utter(message, turn)
        interjection = await self._interjection(turn)
        await self._hear_out_unasked()
        if not self._run_ended:
            step = self._recorder.begin_turn(text_of(message))
            await self._connect()
            await self._deliver(step, message, utterance)
            if interjection:
                await self._barge_in(interjection)
            await self._hear_reply()
            self._recorder.end_turn()
            if self._call.paced and settings.silence and turn in settings.silence.turns and not self.agent_finished:
                await self._stay_silent(settings.silence.seconds)
        self._worth_recording = True

    @property
    def agent_finished(self) -> bool:
        """Its workflow or task has ended, or it has hung up. ADK keeps the line open after a root agent's task."""
        root = self._runner.agent
        answers = (step for step in self._stage.transcript.steps if isinstance(step, ToolAnswered))
        return self._run_ended or (
            getattr(root, "mode", None) == "task"
            and any(a.tool == "finish_task" and a.author == root.name and "error" not in a.result for a in answers)
        )

    async def close(self) -> None:
        try:
            if self._worth_recording and not self._stage.transcript.stop_reason:
                await self._hear_out_unasked()
                self._queue.close()  # as a client does, so that the agent's closing callbacks run
                if self._tasks:
                    await asyncio.wait(self._tasks[:1], timeout=_SECONDS_TO_HANG_UP)
                # A line that drops once all is said changes nothing, but the agent's own code must not raise.
                if self._line.failure and not isinstance(self._line.failure, Undecided):
                    raise self._line.failure
        finally:
            for task in self._tasks:
                task.cancel()
            self._listener.replies.store()
            if self._worth_recording or self._stage.transcript.stop_reason in ("agent_timeout", "agent_error"):
                self._line.keep()
            await self._call.end()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=_SECONDS_TO_HANG_UP)

    async def _connect(self) -> None:
        is_new = not self._tasks
        if is_new:
            # Sound that arrives all at once can't be left to voice detection, so then we mark its start and end.
            detection = types.AutomaticActivityDetection(disabled=True)
            marked = None if self._call.paced else types.RealtimeInputConfig(automatic_activity_detection=detection)
            self._tasks.append(asyncio.create_task(self._listen(RunConfig(realtime_input_config=marked))))
        await self._wait_for_agent(lambda: bool(self._line.open_connection))
        if is_new and self._call.paced:
            self._call.begin()
            self._tasks.append(asyncio.create_task(self._microphone.run()))

    async def _listen(self, config: RunConfig) -> None:
        stage = self._stage
        events = self._runner.run_live(
            user_id=stage.user_id, session_id=stage.session_id, live_request_queue=self._queue, run_config=config
        )
        try:
            async with aclosing(events):
                async for event in events:
                    self._listener.add(event)
                    self._line.changed.set()
            if self._recorder.open_requests:
                raise Undecided("simulated user", "the agent paused for a client's input, which Live can't deliver")
        except (Exception, SystemExit) as error:
            self._line.drop(error)
        except asyncio.CancelledError as error:
            if not (self._queue.closed or stage.transcript.stop_reason):
                self._line.drop(error)
        self._run_ended = not (self._line.failure or stage.transcript.stop_reason)
        self._line.changed.set()

    async def _deliver(self, step: UserSaid, message: types.Content, utterance: Utterance | None) -> None:
        if connection := self._line.open_connection:
            connection.prompted = True
        if not utterance:
            self._listener.caller_begins(step)
            parts = [part for part in message.parts or [] if not is_audio(part)]
            self._queue.send_content(types.Content(role="user", parts=parts))
            return
        if others := [part for part in message.parts or [] if not (part.text or is_audio(part))]:
            self._queue.send_content(types.Content(role="user", parts=others), partial=True)
        await self._say(step, utterance)

    async def _say(self, step: UserSaid, utterance: Utterance, *, barge_in: bool = False) -> None:
        call = self._call
        if call.paced:
            start = await self._microphone.start(utterance)
            end = start + utterance.clip.seconds
            step.speech = Speech(start=round(start, 3), end=round(end, 3), barge_in=barge_in)
            self._line.cue = utterance.cue
            self._listener.caller_begins(step)
            call.keep(step, utterance.clip)
            step.speech.end = round(await self._microphone.finish(), 3)
            self._listener.owes_reply = True  # what the agent began before now answered only a part
            return
        call.place_at_once(step, utterance.clip)
        self._line.cue = utterance.cue
        self._listener.caller_begins(step)
        self._queue.send_activity_start()
        for chunk in utterance.clip.chunks(_UNPACED_CHUNK_SECONDS):
            self._send_sound(chunk)
        self._queue.send_activity_end()

    def _send_sound(self, clip: Clip) -> None:
        self._queue.send_realtime(types.Blob(data=clip.pcm, mime_type=clip.mime_type))

    async def _interjection(self, turn: int) -> Utterance | None:
        """Made ready before the turn, so that it comes on time."""
        plan = self._call.settings.barge_in if self._call.paced else None
        if not plan or not (turn in plan.turns if plan.turns else not self._barged_in):
            return None
        return await self._call.caller.utter(types.UserContent(plan.says), [turn, "barge in"])

    async def _barge_in(self, utterance: Utterance) -> None:
        call, replies = self._call, self._listener.replies
        assert call.settings.barge_in
        after = call.settings.barge_in.after_seconds

        def is_time() -> bool:
            since = replies.audible_since
            return since is not None and since + after <= call.now() < call.playing_until

        await self._wait_for_agent(lambda: is_time() or (self._turn_is_over() and call.now() >= call.playing_until))
        if is_time() and not self._run_ended:
            self._barged_in = True
            await self._say(self._recorder.add(UserSaid(text=utterance.text)), utterance, barge_in=True)

    async def _hear_reply(self) -> None:
        while True:
            await self._wait_for_agent(self._turn_is_over)
            await self._wait(self._has_played)
            if completions := self._stage.backend.completions:  # a long-running tool's final result
                answer = completions.pop(0)
                self._recorder.add_answer((answer.id, answer.name), answer.response)
                self._listener.expect_reply()
                self._queue.send_content(types.Content(role="user", parts=[types.Part(function_response=answer)]))
            elif self._run_ended or self._turn_is_over():
                break
        await self._settle()

    async def _stay_silent(self, seconds: float) -> None:
        start = self._call.now()
        speech = Speech(start=round(start, 3), end=round(start + seconds, 3), silent=True)
        self._recorder.add(UserSaid(text="", speech=speech))
        await self._wait(lambda: self._run_ended or bool(self._line.failure) or self._call.now() >= speech.end)
        if self._line.failure:
            raise self._line.failure

    async def _hear_out_unasked(self) -> None:
        """The caller doesn't talk over what the agent has begun to say of its own accord, such as "Are you there?"."""
        if self._listener.replies.under_way:
            await self._wait_for_agent(self._turn_is_over)
            await self._wait(self._has_played)
            await self._settle(unasked=True)

    async def _settle(self, *, unasked: bool = False) -> None:
        late = monotonic() + LATE_WORDS_SECONDS
        await self._wait(lambda: self._run_ended or not self._listener.lacks_words or monotonic() > late)
        await self._listener.replies.settle(unasked=unasked)

    def _has_played(self) -> bool:
        return not self._call.paced or self._call.now() >= self._call.playing_until

    def _turn_is_over(self) -> bool:
        listener, connection = self._listener, self._line.open_connection
        if connection and not connection.prompted:
            return True  # the agent that took over waits for the caller
        if listener.ended_at is None or listener.ended_at > monotonic() or listener.unanswered:
            return False
        patience = min(_PATIENCE_SECONDS, self._timeout / 2)
        has_spoken = self._stage.transcript.replies_in(len(self._stage.transcript.turns))
        return not listener.owes_reply or (bool(has_spoken) and monotonic() - listener.ended_at > patience)

    async def _wait_for_agent(self, condition: Callable[[], bool]) -> None:
        """Ends early if the agent finishes. Ends the trial if the line drops or the time runs out."""
        stage, line = self._stage, self._line
        deadline = stage.clock.now() + self._timeout
        await self._wait(lambda: self._run_ended or condition() or bool(line.failure) or stage.clock.now() > deadline)
        if self._run_ended or condition():
            return
        if line.failure:
            raise line.failure
        limit = f"{self._timeout:g} s (live_model_config.timeout_seconds)"
        if line.waiting_for:
            raise Undecided("model service", f"{line.waiting_for} had not answered after {limit}")
        doing = "said nothing for" if self._listener.owes_reply else "had not finished its turn after"
        stage.abort("agent_timeout", f"The agent {doing} {limit}.")

    async def _wait(self, condition: Callable[[], bool]) -> None:
        changed, loop = self._line.changed, asyncio.get_running_loop()
        while not condition():
            changed.clear()
            timer = loop.call_later(_POLL_SECONDS, changed.set)  # most conditions also depend on the time
            await changed.wait()
            timer.cancel()
