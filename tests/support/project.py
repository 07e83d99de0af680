"""A user's project in a temporary folder, and the real `simeval` command run in it."""

import json
import multiprocessing
import os
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from simeval.core.runs import Run, stored_runs
from tests.support.gemini import KEY

ROOT = Path(__file__).parents[2]
FINAL = "rubric_based_final_response_quality_v1"
TOOL_USE = "rubric_based_tool_use_quality_v1"
TRAJECTORY = "rubric_based_multi_turn_trajectory_quality_v1"

# Each command gets a process of its own, forked from one that has already imported ADK.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["tests.support.warm"])

PRELUDE = '''
import asyncio, sys, time
from pathlib import Path
from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool, ToolContext
from google.adk.workflow import Workflow

MODEL = "gemini-2.5-flash"

def ran(tool):
    with open("real_calls.txt", "a") as log:
        print(tool, file=log)

def book(day: str) -> dict:
    """Book a day."""
    ran("book")
    return {"booked": day}

def search(query: str = "") -> dict:
    """Search."""
    ran("search")
    return {"found": query}
'''
DEFAULT_AGENT = 'root_agent = LlmAgent(name="desk", model=MODEL, instruction="Help the user.", tools=[book, search])'


def turn(text, reply=None, calls=(), **more):
    """A scripted turn. `calls` are (tool, args) pairs."""
    scripted = {"user_content": {"role": "user", "parts": [{"text": text}]}}
    if reply is not None:
        scripted["final_response"] = {"role": "model", "parts": [{"text": reply}]}
    if calls:
        scripted["intermediate_data"] = {"tool_uses": [{"name": tool, "args": args} for tool, args in calls]}
    return scripted | more


def script(eval_id, *turns, **more):
    return {"eval_id": eval_id, "conversation": [turn(t) if isinstance(t, str) else t for t in turns], **more}


def scenario(eval_id, start="Hello.", plan="Say hello.", persona=None, **more):
    played = {"starting_prompt": start, "conversation_plan": plan, "user_persona": persona}
    return {"eval_id": eval_id, "conversation_scenario": played, **more}


def rubric(rubric_id, **more):
    return {"rubric_id": rubric_id, "rubric_content": {"text_property": f"It is {rubric_id}."}, **more}


def judged(*rubric_ids, threshold=1, samples=1, **options):
    judge = {"num_samples": samples, **options}
    return {"threshold": threshold, "judge_model_options": judge, "rubrics": [rubric(each) for each in rubric_ids]}


def simulate(tool, *injections, **more):
    return {"tool_name": tool, "injection_configs": [*injections], **more}


def environment(*tools, **more):
    return {"tool_simulation_configs": [*tools], **more}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "what the test waits for never happened"
        time.sleep(0.02)


SPEAKS = {"id": "speaks", "step": {"says": "."}}
"""A check that any reply passes."""


@dataclass
class Result:
    code: int
    out: str
    err: str
    project: "Project"

    @property
    def text(self):
        return self.out + self.err

    @property
    def run(self):
        return Run.open(self.project.runs[-1])

    @property
    def statuses(self):
        return {case.eval_id: case.status for case in self.run.cases}

    @property
    def trial(self):
        (only,) = self.run.trials.values()
        return only

    @property
    def transcript(self):
        return self.run.transcript(self.trial.key)

    @property
    def answers(self):
        return [(step.tool, step.source, step.result) for step in self.transcript.steps if step.kind == "answer"]

    def verdict(self, name):
        return next(verdict for verdict in self.trial.verdicts if verdict.name == name)

    def expect(self, code):
        assert self.code == code, f"exit code {self.code}\n{self.text}"
        return self


class Project:
    def __init__(self, folder, gemini):
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GOOGLE_", "GEMINI_", "GITHUB_"))}
        self.env = inherited | {"GOOGLE_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": gemini.url}
        self._commands = 0
        self.agent(DEFAULT_AGENT)

    @property
    def runs(self):
        return stored_runs(self.folder / ".simeval/runs")

    @property
    def real_calls(self):
        log = self.folder / "real_calls.txt"
        return log.read_text().split() if log.exists() else []

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    def read_json(self, name):
        return json.loads((self.folder / name).read_text())

    def agent(self, source):
        self.write("desk/__init__.py", "from . import agent")
        self.write("desk/agent.py", PRELUDE + textwrap.dedent(source))

    def cases(self, *cases):
        self.write("desk/main.evalset.json", {"eval_set_id": "main", "eval_cases": cases})

    def config(self, **config):
        self.write("desk/test_config.json", config)

    def run(self, *flags):
        return self.simeval("run", "desk", *flags)

    def simeval(self, *arguments):
        return self.finish(self.start(*arguments))

    def start(self, *arguments):
        from tests.support.warm import run_command

        self._commands += 1
        name = str(self.folder.parent / f"{self.folder.name}-{self._commands}")
        process = _PROCESSES.Process(target=run_command, name=name, args=(self.folder, self.env, arguments, name))
        process.start()
        return process

    def finish(self, process, timeout=240):
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise AssertionError(f"simeval did not end within {timeout} s")
        out, err = (Path(f"{process.name}.{stream}").read_text() for stream in ("out", "err"))
        print(out, err, file=sys.stderr)  # shown if the test fails
        return Result(process.exitcode, out, err, self)
