"""Time a whole command against the stand-in."""

import compileall
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from stand_in import Behaviour, StandIn

ROOT = Path(__file__).resolve().parents[1]
_ENVIRONMENTS = ROOT / ".venv-benchmarks"


@dataclass
class Measured:
    seconds: float
    megabytes: float
    """The peak of its largest process."""
    code: int
    output: str
    counts: Counter[str]


def program(name: str, requirements: Sequence[str]) -> Path:
    """The bin folder of an environment that holds only these, made on first use."""
    folder = _ENVIRONMENTS / name
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
    return folder / "bin"


def simeval_program() -> Path:
    compileall.compile_dir(ROOT / "simeval", quiet=1)
    return program("simeval", ["--constraint", f"{ROOT}/constraints.txt", "--editable", f"{ROOT}[cluster]"])


def start(command: Sequence[object], folder: Path, stand_in: StandIn, **variables: str) -> subprocess.Popen:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GOOGLE_", "GEMINI_"))}
    ours = {"GOOGLE_API_KEY": "stand-in-key-0123", "GOOGLE_GEMINI_BASE_URL": stand_in.url}
    with (folder / "output.txt").open("w") as output:
        return subprocess.Popen(
            [*map(str, command)], cwd=folder, env=inherited | ours | variables, stdout=output, stderr=output
        )


def measure(
    command: Sequence[object], folder: Path, stand_in: StandIn, behaviour: Behaviour, times: int = 1, **variables: str
) -> Measured:
    """The run with the median time."""

    def once() -> Measured:
        stand_in.reset(behaviour)
        began = monotonic()
        process = start(command, folder, stand_in, **variables)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = monotonic() - began, os.waitstatus_to_exitcode(status)
        output = (folder / "output.txt").read_text()
        return Measured(seconds, usage.ru_maxrss / 1024, process.returncode, output, stand_in.counts)

    return sorted((once() for _ in range(times)), key=lambda each: each.seconds)[times // 2]


def passing(measured: Measured) -> Measured:
    """A time means nothing if the run went wrong."""
    if measured.code:
        sys.exit(f"The run ended with exit code {measured.code}:\n{measured.output[-3000:]}")
    return measured
