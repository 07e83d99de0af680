"""`simeval chat`."""

from pathlib import Path
from typing import Annotated

import typer

from simeval.cli.app import app, option, wait_for
from simeval.cli.run_flags import AgentFolder, LogLevelFlag
from simeval.engine.chat_options import ChatOptions
from simeval.engine.options import RunOptions

ChatConfigFlag = Annotated[
    Path | None,
    option(
        "config_file_path", "Says what answers the tools. Default: the agent's. With none, a model answers them all."
    ),
]
ChatModelFlag = Annotated[str | None, option("model", "The tool simulator's model. `local` runs one here.")]


@app.command()
def chat(
    agent: AgentFolder,
    config: ChatConfigFlag = None,
    model: ChatModelFlag = None,
    state: Annotated[str | None, option("state", "The session's state at the start.", metavar="JSON")] = None,
    like: Annotated[
        str | None, option("like", "Start with this case's session and simulated tools.", metavar="EVALSET:CASE")
    ] = None,
    save: Annotated[
        str | None, option("save", "Save the conversation under this id when it ends.", metavar="ID")
    ] = None,
    to: Annotated[Path | None, option("to", "The evalset to save to. Default: chats.evalset.yaml.")] = None,
    seed: Annotated[int, option("seed", "Decides every random draw.")] = 0,
    log_level: LogLevelFlag = None,
) -> None:
    """Talk to an agent under the tool simulator, and save the conversation as a case.

    Exits 0, or 1 if the agent broke, 2 for bad input, and 3 if a simulator or a model service gave no answer.
    """
    from simeval.cli.chatting import chat_in_terminal

    options = ChatOptions(RunOptions(agent, config=config, model=model, seed=seed), like, state, to)
    raise typer.Exit(wait_for(chat_in_terminal(options, save), log_level))
