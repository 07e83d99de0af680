"""What answering a tool call by injection costs, against calling a real tool that does nothing.

Both go through ADK's Runner with a scripted model, in alternating rounds.
"""

import asyncio
from statistics import median
from time import perf_counter

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from simeval import create_plugin

CALLS, ROUNDS = 100, 31
MISSES = [{"match_args": {"order": f"x{n}"}, "injected_response": {}} for n in range(4)]
CHANCY = {"injection_probability": 0.5, "injected_response": {"status": "late"}}
INJECTIONS = [*MISSES, CHANCY, {"injected_response": {"status": "shipped"}}]


async def look_up(order: str) -> dict:
    return {"status": "real"}


class ManyCalls(BaseLlm):
    model: str = "many-calls"

    async def generate_content_async(self, llm_request, stream=False):
        calls = [types.Part.from_function_call(name="look_up", args={"order": str(n)}) for n in range(CALLS)]
        answer = llm_request.contents[-1].parts[-1].function_response
        content = types.ModelContent(answer.response["status"] if answer else calls)
        yield LlmResponse(content=content, usage_metadata={"prompt_token_count": 1, "candidates_token_count": 1})


async def seconds_a_call(plugins: list) -> float:
    agent = LlmAgent(name="desk", model=ManyCalls(), tools=[look_up])
    runner = InMemoryRunner(app=App(name="desk", root_agent=agent, plugins=plugins))
    began = perf_counter()
    events = await runner.run_debug("Go.", quiet=True)
    assert (events[-1].content.parts[0].text == "real") == (not plugins)
    return (perf_counter() - began) / CALLS


async def main() -> None:
    plugin = create_plugin({"tool_simulation_configs": [{"tool_name": "look_up", "injection_configs": INJECTIONS}]})
    rounds = [(await seconds_a_call([]), await seconds_a_call([plugin])) for _ in range(ROUNDS)]
    real, injected = (1000 * median(times) for times in zip(*rounds, strict=True))
    print(f"a real call {real:.3f} ms, an injected one {injected:.3f} ms, added {injected - real:.3f} ms")


asyncio.run(main())
