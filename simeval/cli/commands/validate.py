"""`simeval validate-config` and `simeval schema`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import BAD_INPUT, app, option, wait_for

Format = StrEnum("Format", ["text", "json", "github"])
FileKind = StrEnum("FileKind", ["config", "evalset"])


@app.command("validate-config")
def validate_config(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Configs and evalsets, in any order.")],
    agent: Annotated[Path | None, option("agent", "Also check them against this agent's tools and models.")] = None,
    strict: Annotated[bool, option("strict", "Count warnings as errors.")] = False,
    format: Annotated[Format, option("format", "How to print what is found.")] = Format.text,
) -> None:
    """Find the mistakes in configs and evalsets, with no model and no key."""
    import sys
    from contextlib import redirect_stdout

    from simeval.engine.preflight import check_files
    from simeval.reports.diagnostics import as_annotations, as_json, diagnostic_lines, tally
    from simeval.reports.terminal import print_lines
    from simeval.reports.text import plain_console

    with redirect_stdout(sys.stderr):  # an agent that prints on import would spoil the JSON
        found = wait_for(check_files(files, agent))
    if format == Format.json:
        print(as_json(found))
    elif format == Format.github:
        print(*as_annotations(found), tally(found), sep="\n")
    else:
        if found:
            print_lines(plain_console(), diagnostic_lines(found))
        print(tally(found))
    raise typer.Exit(BAD_INPUT if any(strict or each.severity == "error" for each in found) else 0)


@app.command()
def schema(kind: Annotated[FileKind, typer.Argument(help="Which kind of file.")] = FileKind.config) -> None:
    """Print the JSON Schema of a config or an evalset, for editors."""
    from simeval.engine.schemas import config_schema, evalset_schema

    print(json.dumps(config_schema() if kind == FileKind.config else evalset_schema(), indent=2))
