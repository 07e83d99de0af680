"""A typed conversation, as a real client would hold it: confirmations and long-running calls included."""

import re
from contextlib import aclosing
from typing import Any

from google.adk.agents.run_config import RunConfig, ToolThreadPoolConfig
from google.adk.runners import Runner
from google.adk.workflow import Workflow
from google.genai.types import Content, FunctionResponse, Part

from simeval.core.case import text_of
from simeval.core.secrets import excerpt
from simeval.core.transcript import Confirmation, ToolAnswered
from simeval.engine.adk_hooks import nodes_under
from simeval.engine.recorder import OpenRequest
from simeval.engine.stage import Stage
from simeval.simulators.user import User

_RESERVATION = r".*(\b(no|not|never|wait|but|stop)|n['’]t)\b"
_YES = re.compile(rf"(?is)\W*(yes|y|ok|okay|sure|approved?|confirm(ed)?)\b(?!{_RESERVATION})")
_NO = re.compile(r"(?i)\W*(no(?! problem| worries)|n|reject(ed)?|cancel|deny)\b")
_TOOL_THREADS = 256


class TextChannel:
    def __init__(self, stage: Stage, runner: Runner, user: User, *, tool_threads: bool) -> None:
        self._stage, self._runner, self._user, self._recorder = stage, runner, user, stage.recorder
        pool = ToolThreadPoolConfig(max_workers=_TOOL_THREADS) if tool_threads else None
        self._config = RunConfig(tool_thread_pool_config=pool)

    async def exchange(self, message: Content) -> None:
        self._recorder.begin_turn(text_of(message))
        await self._deliver(message, text_of(message))

    async def _deliver(self, message: Content, text: str) -> None:
        reply: Content | None = self._as_answer(message, text)
        while reply:
            events = self._runner.run_async(
                user_id=self._stage.user_id,
                session_id=self._stage.session_id,
                new_message=reply,
                run_config=self._config,
            )
            failure = None
            async with aclosing(events):
                async for event in events:
                    self._recorder.add_event(event)
                    failure = None if event.content and event.content.parts else event.error_message or failure
            if failure:  # as from a remote agent that is down
                self._stage.abort("agent_error", f"The agent answered only with an error: {excerpt(failure)}")
            reply = await self._owed_answers()
        self._recorder.end_turn()

    @property
    def agent_finished(self) -> bool:
        """A workflow of tasks, or a task, has run to its end. A script is played to its own end regardless."""
        root = self._runner.agent
        if self._stage.planned.case.script or self._recorder.open_requests:
            return False
        nodes = nodes_under(root) if isinstance(root, Workflow) else [root]
        tasks = {
            node.name
            for node in nodes
            if getattr(node, "mode", None) == "task" and not getattr(node, "parent_agent", None)
        }
        transcript = self._stage.transcript
        steps = [step for step in transcript.steps_in(len(transcript.turns)) if step.author in tasks] if tasks else []
        last = steps[-1] if steps else None
        return isinstance(last, ToolAnswered) and last.tool == "finish_task" and "error" not in last.result

    async def close(self) -> None:
        """The runner is left open: closing it would close the toolsets and plugins that all trials share."""

    async def _owed_answers(self) -> Content | None:
        answers = []
        for request in [*self._recorder.open_requests]:
            if request.confirms:
                with self._stage.clock.paused():
                    approved = await self._user.confirm(
                        request.confirms[1] or "", request.args or {}, self._stage.transcript
                    )
                if approved is not None:
                    answers.append(self._answer(request, {"confirmed": approved}))
        if not answers and (completions := self._stage.backend.completions):
            answers.append(completion := completions.pop(0))
            self._recorder.add_answer((completion.id, completion.name), completion.response)
        return Content(role="user", parts=[Part(function_response=answer) for answer in answers]) if answers else None

    def _as_answer(self, message: Content, text: str) -> Content:
        """If the agent is waiting on a request and this message answers it, in the form that ADK needs."""
        requests = self._recorder.open_requests
        for part in message.parts or []:
            given = part.function_response  # saved from an earlier session, whose call had another id
            if given and (request := next((each for each in requests if each.call.name == given.name), None)):
                part.function_response = self._answer(request, given.response or {})
        answers = []
        for request in [*requests] if text else []:
            if not request.confirms:
                answers.append(self._answer(request, {"result": text}))
            elif _YES.match(text) or _NO.match(text):
                answers.append(self._answer(request, {"confirmed": bool(_YES.match(text))}))
        requests.clear()
        return (
            Content(role="user", parts=[Part(function_response=answer) for answer in answers]) if answers else message
        )

    def _answer(self, request: OpenRequest, response: dict[str, Any]) -> FunctionResponse:
        self._recorder.open_requests.remove(request)
        if request.confirms:
            # `adk web` sends the decision as JSON text under "response".
            approved = response.get("confirmed", bool(re.search(r'"confirmed": ?true', str(response.get("response")))))
            self._recorder.add(Confirmation(tool=request.confirms[1] or "", approved=approved))
            if not approved:
                self._recorder.sources[request.confirms] = "rejected"
        return FunctionResponse(id=request.call.id, name=request.call.name, response=response)
