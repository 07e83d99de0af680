"""`simeval init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, option, print_diagnostics, wait_for


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="AGENT_DIR", help="The agent's folder; with --sample, a new one.")],
    into: Annotated[Path | None, option("into", "Write the two files here. Default: AGENT_DIR.")] = None,
    sample: Annotated[
        str | None, option("sample", "Copy a sample agent instead, such as clinic or shop.", metavar="NAME")
    ] = None,
) -> None:
    """Write a starter config and evalset from an agent's tools, with every tool simulated.

    It calls no model and overwrites nothing.
    """
    if sample and into:
        raise typer.BadParameter("a sample is copied to AGENT_DIR", param_hint="--into")
    command = _copy_sample(sample, folder) if sample else wait_for(_write_starter(folder, into))
    print(f"\nTo run it:\n  {shlex.join(['simeval', 'run', *command])}")


def _copy_sample(name: str, folder: Path) -> list[str]:
    from simeval.core.samples import copy_sample

    copy_sample(name, folder)
    print(f"Copied the {name} sample to {folder}.")
    recording = folder / "recording.json"
    return [str(folder), "--replay", str(recording)] if recording.exists() else [str(folder)]


async def _write_starter(agent: Path, into: Path | None) -> list[str]:
    from simeval.engine.preflight import check_files
    from simeval.engine.starter import write_starter

    files = await write_starter(agent, into)
    print_diagnostics(await check_files(files, agent))
    print(*(f"Wrote {file}" for file in files), sep="\n")
    return [str(agent), str(files[-1])]
