"""The `simeval` command. Commands parse, call and print, and import what is heavy only when they run."""

import sys
from importlib import import_module
from pkgutil import iter_modules

from simeval.cli import commands
from simeval.cli.app import app, run_app
from simeval.core.process import allow_many_connections, collect_garbage_rarely, exit_now


def main() -> None:
    collect_garbage_rarely()
    allow_many_connections()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    exit_now(run_app(app))
