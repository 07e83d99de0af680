"""The `simeval` command. Commands parse, call and print, and import what is heavy only when they run."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

from simeval.cli import commands
from simeval.cli.app import app, run_app


def main() -> None:
    # Importing ADK makes a great many objects and no garbage; looking for some takes a quarter of the time.
    gc.set_threshold(200_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}")
    code = run_app(app)

    # A normal exit would wait for any thread that a tool left hanging, and then spend a while freeing memory.
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(code)
