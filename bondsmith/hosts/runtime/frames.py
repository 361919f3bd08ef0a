"""Messages on a byte stream: a length, then a tuple of plain values."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False  # importing `typing` would double the time that a monitor takes to start
if TYPE_CHECKING:
    from typing import Any

HEADER = 4
CHUNK = 2**20
_PORTABLE = 2  # the marshal format that every Python 3 reads


def pack(*message: Any) -> bytes:
    body = marshal.dumps(message, _PORTABLE)
    return len(body).to_bytes(HEADER, "big") + body


def write(descriptor: int, data: bytes) -> None:
    """Writes a packed message to a process, unless that has ended."""
    unsent = memoryview(data)
    try:
        while unsent:
            unsent = unsent[os.write(descriptor, unsent) :]
    except BrokenPipeError:
        pass


def take(buffer: bytearray) -> Any:
    """Removes the first message from a buffer and returns it, or None while it is incomplete."""
    end = HEADER + int.from_bytes(buffer[:HEADER], "big")
    if len(buffer) < end:
        return None
    message = marshal.loads(buffer[HEADER:end])
    del buffer[:end]
    return message


def read(descriptor: int, buffer: bytearray) -> Any:
    """Reads the next message. Returns None at the end of the stream."""
    while (message := take(buffer)) is None:
        if not (data := os.read(descriptor, CHUNK)):
            return None
        buffer += data
    return message
