"""Imported once by the process that test commands are forked from, so that they start at once."""

import os
import sys
from importlib import import_module

if "pytest" not in sys.modules:
    for module in ("simeval.api", "simeval.reports.terminal", "google.adk.flows.llm_flows.auto_flow", "typer"):
        import_module(module)


def run_command(folder, environment, arguments, output):
    from simeval.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, stream in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{output}.{stream}", os.O_WRONLY | os.O_CREAT), number)
    sys.argv = ["simeval", *map(str, arguments)]
    main()
