"""The limit: a scripted evalset played on ADK's Runner, with nothing loaded, checked or stored.

Usage: python agent_alone.py EVALSET, in a folder that holds the `desk` agent.
"""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.runners import InMemoryRunner
from google.genai.types import Content

sys.path.insert(0, ".")
from desk.agent import root_agent


async def main() -> None:
    runner, at_once = InMemoryRunner(root_agent), asyncio.Semaphore(16)

    async def play(case: dict) -> None:
        async with at_once:
            session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
            for turn in case["conversation"]:
                message = Content(**turn["user_content"])
                events = [e async for e in runner.run_async(user_id="user", session_id=session.id, new_message=message)]
                assert events[-1].content.parts[0].text == turn["final_response"]["parts"][0]["text"]

    await asyncio.gather(*map(play, json.loads(Path(sys.argv[1]).read_text())["eval_cases"]))


asyncio.run(main())
