"""Runs as a task on a Dask worker: starts a process, and relays its input and output through two queues.

Bytes are data, and text is a word to the other end. The process's input closes with the worker, however that ends.
"""

import os
import subprocess
import sys
import threading
from contextlib import closing, suppress
from typing import Any

import distributed

_dask: Any = distributed


def relay(name: str, python: "str | None", arguments: "tuple[str, ...]", patience: float) -> None:
    client = _dask.get_client()
    with closing(_dask.Queue(f"{name}-in", client)) as given, closing(_dask.Queue(f"{name}-out", client)) as said:
        try:
            # Dask runs the task of a dead worker again, whatever it is told. Only the first run finds this word.
            if given.get(timeout=patience) != "first":
                raise ChildProcessError("its Dask worker died")
            last_words = _run([os.path.expanduser(python or sys.executable), *arguments], given, said, patience)
        except OSError as error:
            last_words = str(error)
        with suppress(OSError):
            said.put(last_words, timeout=1)


def _run(argv: "list[str]", given: Any, said: Any, patience: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        assert process.stdout and process.stderr
        said.put("started", timeout=patience)
        threading.Thread(target=_feed, args=(process.stdin, given, patience), daemon=True).start()
        while data := os.read(process.stdout.fileno(), 2**20):
            said.put(data, timeout=patience)
        return process.stderr.read().decode(errors="replace").strip()[-500:]


def _feed(stdin: Any, given: Any, patience: float) -> None:
    with suppress(Exception), stdin:  # whatever went wrong, closing the input is the answer
        while not isinstance(data := given.get(timeout=patience), str):
            stdin.write(data)
            stdin.flush()
