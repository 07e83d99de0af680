"""Time `validate-config` on 10,000 cases, and the pytest plugin beside `simeval run` on 200 and 2,000.

python benchmarks/large_suites.py [validate] [pytest]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

AGENT = """
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

class Instant(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.Content(role="model", parts=[types.Part(text="It ships on Friday.")]))

root_agent = LlmAgent(name="desk", model=Instant(model="instant"), instruction="Help the user.")
"""


def evalset(size, mistaken_every=None):
    def case(number):
        reference = "final_responce" if mistaken_every and number % mistaken_every == 0 else "final_response"
        turns = [
            {
                "user_content": {"role": "user", "parts": [{"text": f"When does item {item} of order {number} ship?"}]},
                reference: {"role": "model", "parts": [{"text": "It ships on Friday."}]},
                "intermediate_data": {"tool_uses": []},
            }
            for item in (1, 2)
        ]
        return {"eval_id": f"order_{number}", "conversation": turns}

    return {"eval_set_id": "orders", "eval_cases": [case(number) for number in range(size)]}


def measure(label, folder, expected_code, *arguments):
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected_code, label
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"{label:<52}{seconds:6.1f} s {cpu:6.1f} s of CPU", flush=True)


def time_validation(folder):
    writers = {
        "json": lambda data: json.dumps(data, indent=2),
        "yaml": lambda data: yaml.dump(data, Dumper=yaml.CDumper),
    }
    for size, mistaken_every, state in ((1, None, "clean"), (10_000, None, "clean"), (10_000, 10, "2,000 mistakes")):
        for suffix, dump in writers.items():
            path = folder / f"orders.evalset.{suffix}"
            path.write_text(dump(evalset(size, mistaken_every)))
            label = f"validate-config, {size:,} cases, {suffix}, {state}"
            measure(label, folder, 2 if mistaken_every else 0, "simeval", "validate-config", path)


def time_pytest(folder):
    (folder / "desk").mkdir()
    (folder / "desk/agent.py").write_text(AGENT)
    for size in (200, 2000):
        (folder / "desk/orders.evalset.json").write_text(json.dumps(evalset(size)))
        measure(f"simeval run, {size:,} cases", folder, 0, "simeval", "run", "desk")
        measure(f"pytest --simeval, {size:,} cases", folder, 0, "pytest", "--simeval", "-q", "desk")


if __name__ == "__main__":
    parts = {"validate": time_validation, "pytest": time_pytest}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
