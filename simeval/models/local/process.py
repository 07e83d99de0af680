"""Run the model server as a child process, where its logging and its crashes can't reach the evaluation."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from simeval.core.errors import SetupError

_LOG_LINES_SHOWN = 8


@contextmanager
def running_server(gguf_file: Path) -> Iterator[str]:
    """Yield the server's address, once the model has loaded."""
    # Run by path so that the child imports nothing of simeval. -P keeps this folder off its import path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("server.py")), str(gguf_file)]
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        try:
            assert server.stdout
            if address := server.stdout.readline().strip():
                yield address
            else:
                server.wait()
                log.seek(0)
                raise SetupError(
                    f"The local model {gguf_file} did not start. Check that it is a complete GGUF language model and "
                    f"that there is memory for it. The server said:\n{''.join(log.readlines()[-_LOG_LINES_SHOWN:])}"
                )
        finally:
            server.kill()
