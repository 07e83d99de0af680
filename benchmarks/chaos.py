"""Show that failing requests change no verdict, and that kills lose and repeat nothing."""

import json
import random
import signal
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure, simeval_program, start
from stand_in import Behaviour, StandIn
from workloads import rubric_config, scenarios, write_project

TRIALS, KILLS = 1000, 50
CLEAN = Behaviour(turns=2, failing_cases=7)
RUN = [simeval_program() / "simeval", "run", "desk", "--json", "results.json"]


def verdicts(folder: Path) -> dict[str, list]:
    cases = json.loads((folder / "results.json").read_text())["cases"]
    return {case["eval_id"]: [case["status"], *(each["score"] for each in case["criteria"][:3])] for case in cases}


def stored(folder: Path) -> list[tuple[str, str]]:
    """The case and status of each whole line of the run's log."""
    lines = [line for log in folder.glob(".simeval/runs/*/trials.jsonl") for line in log.read_bytes().split(b"\n")[:-1]]
    return [(trial["key"][1], trial["status"]) for trial in (json.loads(line)["trial"] for line in lines)]


def project(folder: Path) -> Path:
    return write_project(
        folder, scenarios(TRIALS), rubric_config(samples=1) | {"models": {"*": {"timeout_seconds": 5}}}
    )


def with_faults(folder: Path, stand_in: StandIn, expected: dict) -> bool:
    measured = measure(RUN, project(folder), stand_in, replace(CLEAN, fault_rate=0.2))
    differing = sum(verdict != expected[case] for case, verdict in verdicts(folder).items())
    counts = measured.counts
    print(f"{counts['faults']} of {counts['requests']} requests failed: {differing} verdicts differ", flush=True)
    if differing:
        print(*(line for line in measured.output.splitlines() if "tries)" in line), sep="\n")
    return not differing


def with_kills(folder: Path, stand_in: StandIn, expected: dict) -> bool:
    chance, lost, kills = random.Random(0), 0, 0
    project(folder)
    stand_in.reset(CLEAN)
    begun_when_stored: dict[str, int] = {}
    while kills < KILLS:
        before, requests = stored(folder), stand_in.counts["requests"]
        resume = ["--resume"] if any(folder.glob(".simeval/runs/*/run.json")) else []
        process = start([*RUN, "--parallelism", "8", *resume], folder, stand_in)
        during_start_up = chance.random() < 0.1
        while not during_start_up and stand_in.counts["requests"] == requests and process.poll() is None:
            time.sleep(0.01)
        time.sleep(chance.uniform(0, 1.2))
        if process.poll() is not None:
            sys.exit(f"The run ended after {kills} kills, too soon to show anything.")
        process.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        process.wait()
        kills += 1
        after = stored(folder)
        lost += after[: len(before)] != before
        begun_when_stored = {
            case: stand_in.openings[case.removeprefix("case_")] for case, _ in after
        } | begun_when_stored
    done = len(begun_when_stored)
    start([*RUN, "--resume"], folder, stand_in).wait()
    replayed = sum(stand_in.openings[case.removeprefix("case_")] > begun for case, begun in begun_when_stored.items())
    rejudged = sum(n > 1 for n in Counter(case for case, status in stored(folder) if status != "unscored").values())
    differing = sum(verdict != expected[case] for case, verdict in verdicts(folder).items())
    print(f"{kills} kills over {done} trials: {lost=}, {replayed=}, {rejudged=}, {differing=}")
    return not (lost or replayed or rejudged or differing)


def main() -> None:
    stand_in = StandIn()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        clean = measure(RUN, project(folder), stand_in, CLEAN)
        expected = verdicts(folder)
        print(f"clean: {dict(Counter(verdict[0] for verdict in expected.values()))}, {clean.seconds:.0f} s", flush=True)
        held = [with_faults(folder, stand_in, expected), with_kills(folder, stand_in, expected)]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
