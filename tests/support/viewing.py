"""A running `simeval view`, and commands that are typed at."""

import os
import re
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import project as projects


@contextmanager
def viewer(project, *arguments):
    """An HTTP client of a viewer that is started for it."""
    process = project.start("view", "--port", "0", *arguments)
    try:
        output, deadline = Path(f"{process.name}.out"), time.monotonic() + 60
        while not (url := re.search(r"http://\S+\n", output.read_text() if output.exists() else "")):
            assert process.is_alive() and time.monotonic() < deadline, project.finish(process, 0).text
            time.sleep(0.02)
        with httpx.Client(base_url=url[0].strip().partition("#")[0], trust_env=False, timeout=60) as client:
            client.printed_url = url[0].strip()
            yield client
    finally:
        process.terminate()
        project.finish(process, 30)


def start_typed(project, source, *arguments):
    """Like `project.start`, with the file or terminal at the path `source` as its input."""
    name = f"{project.folder}-typed-{time.monotonic_ns()}"
    values = (source, project.folder, project.env, arguments, name)
    process = projects._PROCESSES.Process(target=_run_with_input, name=name, args=values)
    process.start()
    return process


def chat(project, *lines, flags=()):
    source = project.write("typed.txt", "".join(f"{line}\n" for line in lines).encode())
    return project.finish(start_typed(project, source, "chat", "desk", *flags))


def _run_with_input(source, *values):
    from tests.support.warm import run_command

    sys.stdin = os.fdopen(os.open(source, os.O_RDONLY | os.O_NOCTTY), encoding="utf-8")
    run_command(*values)
