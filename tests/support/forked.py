"""Runs `bondsmith` commands in forks of a process that has imported it already, which saves a second on each."""

import multiprocessing
import os
import sys
from contextlib import redirect_stdout

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.warm"])


def fork(user, *commands, first=None):
    """Starts the commands, to run one after another until one fails. `first` is called in the new process."""
    process = _CONTEXT.Process(target=_run, args=(user.env, user.folder, commands, first), daemon=True)
    process.start()
    return process


def run_forked(user, *commands):
    process = fork(user, *commands)
    process.join()
    assert process.exitcode == 0


def _run(env, folder, commands, first):
    from bondsmith.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    if first:
        first()
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        for command in commands:
            sys.argv = ["bondsmith", *map(str, command)]
            try:
                main()
            except SystemExit as ending:
                if ending.code:
                    raise
