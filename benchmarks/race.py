"""Race `simeval run`, with its defaults, against `adk eval` and against the agent alone.

Usage: python benchmarks/race.py [--only-simeval] [WORKLOAD]...
"""

import argparse
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Measured, measure, passing, program, simeval_program
from stand_in import Behaviour, StandIn
from workloads import EVALSET, rubric_config, scenarios, scripts, write_project

NIGHTLY = Behaviour(talk_seconds=0.3, judge_seconds=1)


@dataclass
class Workload:
    cases: list[dict]
    behaviour: Behaviour = field(default_factory=Behaviour)
    adk_tunings: tuple[tuple[int | None, int | None], ...] = ((None, None),)
    """Each is `--parallelism` and the judge's `parallelism_limit`."""
    our_flags: tuple[tuple[str, ...], ...] = ((),)
    times: int = 1

    @property
    def is_static(self) -> bool:
        return "conversation" in self.cases[0]


WORKLOADS = {
    "static-1": Workload(scripts(1), times=7),
    "static-200": Workload(scripts(200), times=3),
    "static-2000": Workload(scripts(2000), our_flags=((), ("--workers", "2"))),
    "nightly": Workload(scenarios(40), NIGHTLY, ((None, None), (40, 20))),
    "nightly-quota": Workload(scenarios(40), replace(NIGHTLY, most_in_flight=32), ((14, 3),)),
    "nightly-unsure-judge": Workload(scenarios(40), replace(NIGHTLY, disagreement=0.2), ((40, 20),)),
}


def show(name: str, contestant: str, measured: Measured) -> None:
    counts = measured.counts
    figures = f"{measured.seconds:7.2f} s {measured.megabytes:6.0f} MB {counts['requests']:6} requests"
    refused = f", {counts['refused'] / counts['requests']:.1%} refused" if counts["refused"] else ""
    judge = f"; judge: {counts['judge']} of {counts['judge characters'] / 1e6:.2f} M characters" * bool(counts["judge"])
    print(f"{name:21}{contestant:50}{figures}{refused}{judge}", flush=True)


def race(name: str, workload: Workload, folder: Path, stand_in: StandIn, only_simeval: bool) -> None:
    def run(command: list[object], limit: int | None = None) -> Measured:
        write_project(folder, workload.cases, None if workload.is_static else rubric_config(parallelism_limit=limit))
        return measure(command, folder, stand_in, workload.behaviour, workload.times)

    ours = simeval_program()
    for flags in workload.our_flags:
        measured = run([ours / "simeval", "run", "desk", EVALSET, *flags])
        outvoted = workload.behaviour.disagreement and measured.code == 1  # an unsure judge fails a case now and then
        show(name, " ".join(["simeval", *flags]), measured if outvoted else passing(measured))
    if only_simeval:
        return
    if workload.is_static:
        show(
            name,
            "agent alone",
            passing(run([ours / "python", Path(__file__).resolve().with_name("agent_alone.py"), EVALSET])),
        )
    adk = program("adk", ["google-adk[eval]==2.17.1"]) / "adk"
    for parallelism, limit in workload.adk_tunings:
        flags = ["--parallelism", str(parallelism)] if parallelism else []
        measured = run([adk, "eval", "desk", EVALSET, *flags], limit)
        passed = f"Tests passed: {len(workload.cases)}" in measured.output
        show(
            name,
            " ".join(["adk eval", *flags, f"limit {limit}" * bool(limit), "(not all passed)" * (not passed)]),
            measured,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--only-simeval", action="store_true")
    arguments, stand_in = parser.parse_args(), StandIn()
    with TemporaryDirectory() as scratch:
        for name in arguments.workloads or WORKLOADS:
            race(name, WORKLOADS[name], Path(scratch, "project"), stand_in, arguments.only_simeval)


if __name__ == "__main__":
    main()
