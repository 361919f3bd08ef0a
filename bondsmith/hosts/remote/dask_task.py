"""Runs as a task on a Dask worker: starts a process, and relays its input and output through two queues.

Bytes are data, and text is a control message. The process's input closes with the worker, however that ends.
"""

import os
import subprocess
import sys
import threading
from contextlib import closing, suppress
from typing import Any

import distributed

_dask: Any = distributed


def relay(name: str, python: "str | None", arguments: "tuple[str, ...]", timeout: float) -> None:
    client = _dask.get_client()
    with closing(_dask.Queue(f"{name}-in", client)) as inbox, closing(_dask.Queue(f"{name}-out", client)) as outbox:
        try:
            # Dask runs the task of a dead worker again, whatever it is told. Only the first run finds this message.
            if inbox.get(timeout=timeout) != "first":
                raise ChildProcessError("its Dask worker died")
            error_text = _run([os.path.expanduser(python or sys.executable), *arguments], inbox, outbox, timeout)
        except OSError as error:
            error_text = str(error)
        with suppress(OSError):
            outbox.put(error_text, timeout=1)


def _run(argv: "list[str]", inbox: Any, outbox: Any, timeout: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        assert process.stdout and process.stderr
        outbox.put("started", timeout=timeout)
        threading.Thread(target=_feed, args=(process.stdin, inbox, timeout), daemon=True).start()
        while data := os.read(process.stdout.fileno(), 2**20):
            outbox.put(data, timeout=timeout)
        return process.stderr.read().decode(errors="replace").strip()[-500:]


def _feed(stdin: Any, inbox: Any, timeout: float) -> None:
    with suppress(Exception), stdin:  # on any error, closing the input ends the process
        while not isinstance(data := inbox.get(timeout=timeout), str):
            stdin.write(data)
            stdin.flush()
