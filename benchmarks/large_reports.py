"""Time `show`, the reports, `compare` and `rescore` on large stored runs, as whole commands.

    python benchmarks/large_reports.py 2000 20000

The runs are made up: each case has one trial of eight steps and seven verdicts, and a tenth of the cases fail.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from time import perf_counter

from simeval.core.runs import RUNS_FOLDER, CaseEntry, ConfigEntry, Run, RunHeader
from simeval.core.transcript import AgentSaid, Effort, ToolAnswered, ToolCalled, Transcript, UserSaid
from simeval.core.verdict import Finding, Trial, TrialKey, Usage, Verdict

COMMANDS = [
    "show",
    "show latest case7",
    "show --json out.json",
    "show --junit out.xml",
    "show --csv out.csv",
    "show --markdown out.md",
    "compare previous latest",
    "compare previous latest --json out.json",
    "rescore --config_file_path config.json",
]
MEASURES = ["tool_call_count_v1", "inference_call_count_v1", "token_usage_v1", "invocation_duration_v1"]
CONFIG = {"checks": [{"id": "books_friday", "step": {"tool": "book", "args": {"day": "friday"}}}]}


def conversation(day):
    steps = []
    for turn in (1, 2):
        steps += [
            UserSaid(turn=turn, text="Could you book me a table on Friday, for two, by the window?"),
            ToolCalled(turn=turn, author="desk", tool="book", args={"day": day}),
            ToolAnswered(turn=turn, author="desk", tool="book", call=len(steps) + 2, result={"booked": day}),
            AgentSaid(turn=turn, author="desk", text=f"Certainly. Your table for two is booked for {day}."),
        ]
    for number, step in enumerate(steps, 1):
        step.number = number
    return Transcript(steps=steps, turns=[Effort(tokens=900)] * 2, stop_reason="script_finished")


def verdicts(status):
    score = float(status == "passed")
    findings = [Finding(score=score, turn=turn, reason="The day is in step 2.", steps=[2]) for turn in (1, 2)]
    gates = [Verdict(name=f"check{n}", status=status, score=score, threshold=1, findings=findings) for n in range(3)]
    per_turn = [Finding(score=2, turn=turn) for turn in (1, 2)]
    return gates + [Verdict(name=name, status="informational", score=2, findings=per_turn) for name in MEASURES]


def store_run(folder, cases, seed):
    random = Random(seed)
    about = {"eval_set_id": "big", "file": "big.evalset.json", "config": 0, "trials": 1}
    entries = [CaseEntry(eval_id=f"case{number}", **about) for number in range(cases)]
    header = RunHeader(started=datetime.now(UTC), agent="desk", configs=[ConfigEntry(path=None)], cases=entries)
    script = [{"user_content": {"parts": [{"text": "Book a table."}]}}] * 2
    run = Run.create(header, ({"eval_id": e.eval_id, "conversation": script} for e in entries), folder / RUNS_FOLDER)
    usage = {"agent": Usage(requests=4, input_tokens=1700, output_tokens=100)}
    for entry in entries:
        status, day = ("passed", "friday") if random.random() < 0.9 else ("failed", "monday")
        key = TrialKey(*entry.key, 0)
        trial = Trial(key=key, status=status, stop_reason="script_finished", verdicts=verdicts(status), usage=usage)
        run.add(trial, conversation(day))
    run.finish(60)


def measure(folder, command):
    began = perf_counter()
    arguments = [sys.executable, "-m", "simeval", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"`simeval {command}` did not work.")
    return f"{perf_counter() - began:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU)"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", type=int, nargs="+", metavar="CASES")
    for cases in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "config.json").write_text(json.dumps(CONFIG))
            for seed in (0, 1):
                store_run(folder, cases, seed)
            for command in COMMANDS:
                print(f"{cases:>7,} cases  {command:<42}{measure(folder, command)}", flush=True)


if __name__ == "__main__":
    main()
