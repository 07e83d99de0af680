"""The child process: serve the GGUF file named on the command line, print the address, and end with the parent."""

import os
import sys

import xllamacpp

CONTEXT_TOKENS = 16_384
PROMPT_CACHE_MIB = 2_048
LOG_ERRORS_ONLY = 1


def server_settings(gguf_file: str) -> xllamacpp.CommonParams:
    settings = xllamacpp.CommonParams()  # Its default of a thread for each physical core is the fastest.
    settings.model.path = gguf_file
    settings.hostnames = ["127.0.0.1"]
    settings.port = 0  # any that is free
    settings.ui = False
    settings.verbosity = LOG_ERRORS_ONLY
    settings.use_jinja = True
    settings.n_ctx = CONTEXT_TOKENS
    settings.n_parallel = 1
    # Conversations take turns in the one slot. This cache spares each from having its prompt read again.
    settings.cache_prompt = True
    settings.cache_ram_mib = PROMPT_CACHE_MIB
    return settings


def main(gguf_file: str) -> None:
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp also logs to standard output, which the parent reads only for the address.
    try:
        server = xllamacpp.Server(server_settings(gguf_file))
    except RuntimeError as error:
        sys.exit(str(error))
    try:
        print(server.listening_address, file=to_parent, flush=True)
        sys.stdin.read()  # The pipe closes when the parent ends, even if it is killed.
    finally:
        os._exit(0)  # An orderly exit would wait for the request in progress.


if __name__ == "__main__":
    main(sys.argv[1])
