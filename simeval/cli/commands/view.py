"""`simeval view`."""

from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, option, wait_for
from simeval.cli.commands.chat import ChatConfigFlag, ChatModelFlag
from simeval.cli.run_flags import LogLevelFlag
from simeval.engine.chat_options import ChatOptions
from simeval.engine.options import RunOptions


@app.command()
def view(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Start at this run: its id or folder, or `latest`.")
    ] = None,
    agent: Annotated[Path | None, option("agent", "Also offer a chat with this agent.", metavar="AGENT_DIR")] = None,
    config: ChatConfigFlag = None,
    model: ChatModelFlag = None,
    port: Annotated[
        int | None, option("port", "Default: 8642 if it is free. 0 takes any free one.", min=0, max=65535)
    ] = None,
    open_browser: Annotated[bool, option("open", "Open the page in a browser.")] = False,
    log_level: LogLevelFlag = None,
) -> None:
    """Browse and review the stored runs, on this machine only."""
    from simeval.viewer.server import serve

    if not agent and (config or model):
        raise typer.BadParameter("--config_file_path and --model are for a chat, which needs it", param_hint="--agent")
    if agent and not agent.exists():
        raise typer.BadParameter(f"there is no folder {agent}", param_hint="--agent")

    def announce(url: str) -> None:
        print(f"The viewer is at {url}\nCtrl-C stops it.", flush=True)
        if open_browser:
            typer.launch(url)

    chat = ChatOptions(RunOptions(agent, config=config, model=model)) if agent else None
    wait_for(serve(run, chat, port, announce), log_level)
