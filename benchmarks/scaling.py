"""Time the workloads that the race leaves out, at a usual size and at ten times that.

Usage: python benchmarks/scaling.py [WORKLOAD]...
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure, passing, simeval_program
from stand_in import Behaviour, StandIn
from workloads import rubric_config, scenarios, scripts, write_project


@dataclass
class Job:
    cases: list[dict]
    config: dict | None = None
    turns: int = 4
    answer_bytes: int = 0
    first: list[str] = field(default_factory=list)
    """Flags of an untimed run that comes before."""
    flags: list[str] = field(default_factory=list)
    command: str = "run"


def checks(count: int) -> dict:
    order = {"step": {"says": "(?i)shipped"}, "only_after": {"tool": "look_up", "result": {"status": "shipped"}}}
    return {"checks": [{"id": f"check_{number}", **order} for number in range(count)]}


def long_talk(turns: int) -> Job:
    user = {"user_simulator_config": {"type": "llm_backed", "max_allowed_invocations": turns}}
    return Job(scenarios(1), rubric_config() | user, turns=turns)


WORKLOADS: dict[str, tuple[int, Callable[[int], Job]]] = {
    "turns": (6, long_talk),
    "answer-kilobytes": (100, lambda size: Job(scenarios(10), rubric_config(), turns=2, answer_bytes=1000 * size)),
    "replayed-scenarios": (
        40,
        lambda size: Job(scenarios(size), rubric_config(), first=["--record", "tape"], flags=["--replay", "tape"]),
    ),
    "checks-on-50-cases": (20, lambda size: Job(scripts(50), checks(size))),
    "swept-cases": (5, lambda size: Job(scripts(size), flags=["--no-score", "--fault", "empty"], command="sweep")),
    "dry-run-cases": (1000, lambda size: Job(scenarios(size), rubric_config(), flags=["--dry-run"])),
}


def main() -> None:
    stand_in, simeval = StandIn(), simeval_program() / "simeval"
    with TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or WORKLOADS:
            usual, build = WORKLOADS[name]
            for size in (usual, 10 * usual):
                job = build(size)
                folder = write_project(Path(scratch, "project"), job.cases, job.config)
                for flags in [job.first, job.flags] if job.first else [job.flags]:
                    command, behaviour = [simeval, job.command, "desk", *flags], Behaviour(turns=job.turns)
                    measured = passing(
                        measure(command, folder, stand_in, behaviour, DESK_ANSWER_BYTES=str(job.answer_bytes))
                    )
                print(f"{name:20}{size:7}{measured.seconds:8.1f} s{measured.megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
