"""The Typer app, and the one place where an outcome becomes an exit code."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from simeval.core.errors import SetupError
from simeval.core.process import run_to_the_end

if TYPE_CHECKING:
    from simeval.core.diagnostics import Diagnostic

Result = TypeVar("Result")
BAD_INPUT, UNDECIDED, INTERRUPTED = 2, 3, 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"simeval {version('simeval')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Test Google ADK agents with simulated users, simulated tools, checks and rubric judges."""


def option(name: str, help: str, **settings: Any) -> Any:
    """A flag that takes both `adk eval`'s underscores and dashes."""
    return typer.Option(*dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), help=help, **settings)


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, so that commands can share a group of flags."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if dataclasses.is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        built = {
            name: group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**built, **values)

    flat = [
        inner.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in parameters.items()
        for inner in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]
    vars(spread)["__signature__"] = inspect.Signature(flat)
    spread.__annotations__ = {each.name: each.annotation for each in flat}
    return spread


def wait_for(work: Coroutine[Any, Any, Result], log_level: str | None = None) -> Result:
    from simeval.engine.logs import logging_to

    with logging_to(None, log_level):
        return run_to_the_end(work)


def print_diagnostics(diagnostics: "list[Diagnostic]") -> None:
    from simeval.reports.diagnostics import diagnostic_lines
    from simeval.reports.text import plain_console

    console = plain_console(stderr=True)
    for line in diagnostic_lines(diagnostics):
        console.print(line)


def run_app(typer_app: typer.Typer) -> int:
    """Exit code 1 means that a case failed, so nothing else may end with it."""
    from simeval.core.secrets import redact

    try:
        typer_app(prog_name="simeval")
    except SystemExit as exit:
        return int(exit.code or 0)
    except SetupError as error:
        if diagnostics := getattr(error, "diagnostics", None):
            print_diagnostics(diagnostics)
        else:
            print(redact(f"error: {error}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        print(redact(f"error: {error}. Finished trials are kept, and --resume goes on."), file=sys.stderr)
        return UNDECIDED
    except Exception:
        import traceback

        print(redact(f"{traceback.format_exc()}This is a fault in simeval. Finished trials are kept."), file=sys.stderr)
        return UNDECIDED
    return 0
