"""Replaces a tool's body with the simulator's answer, in a trial or in anyone's `Runner`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai.types import FunctionResponse

from simeval.core.transcript import Source
from simeval.engine.adk_hooks import RealTool, argument_problem
from simeval.engine.describing import describe_tool, is_control_flow
from simeval.engine.recorder import plain
from simeval.simulators.tools.simulator import ToolSimulator


@dataclass
class Backend:
    simulator: ToolSimulator
    completions: list[FunctionResponse] = field(default_factory=list)
    """Final results of long-running calls, for the client to send."""

    async def run_tool(
        self,
        tool: BaseTool,
        args: dict[str, Any],
        context: ToolContext,
        real: RealTool,
        note_source: Callable[[Source], None] = lambda _: None,
    ) -> Any:
        answer = None
        if self.simulator.covers(tool.name, control_flow=is_control_flow(tool)):
            if problem := argument_problem(tool, args):
                note_source("rejected")
                return {"error": problem}
            answer = await self.simulator.answer(
                tool.name, plain(args), lambda: describe_tool(tool, with_response=True)
            )
        if answer is None:
            result = await real()
        else:
            result = answer.result
            context.state.update(answer.state_delta)
            if answer.completes_with is not None:
                completion = FunctionResponse(
                    id=context.function_call_id, name=tool.name, response=answer.completes_with
                )
                self.completions.append(completion)
        note_source(answer.source if answer else "real")
        if not (answer and answer.source == "mocked") and not is_control_flow(tool):
            self.simulator.witness(tool.name, args, result)
        return result
