"""The Session log: both of a Worker's streams as they come, redacted, and never mixed within a line."""

from collections.abc import Mapping
from pathlib import Path

from bondsmith.base.locks import lock
from bondsmith.base.redaction import Redactor

MAX_LINE_BYTES = 8 * 2**20  # a longer line is kept in the log, and not read
MAX_HELD_ERRORS = 2**20
ERROR_TAIL = 4000


class SessionLog:
    def __init__(self, path: Path, env: Mapping[str, str]) -> None:
        self.folder = path.parent
        self._file = path.open("wb")
        lock(self._file.fileno())  # tells readers that the session is live
        self._out, self._err = Redactor(env), Redactor(env)
        self._line = bytearray()  # standard output since its last newline
        self._overlong = False
        self._held_errors = bytearray()
        self._in_error_line = False
        self._error_tail = b""
        self.overlong_lines = 0

    @property
    def errors(self) -> str:
        return self._error_tail.decode(errors="replace").strip()

    def output(self, chunk: bytes) -> str:
        """Stores it, and returns the lines that it completes."""
        return self._take_output(self._out.feed(chunk))

    def error(self, chunk: bytes) -> None:
        self._take_errors(self._err.feed(chunk))

    def drain(self) -> str:
        """Stores what was held back, and returns the last line."""
        lines = self._take_output(self._out.flush())
        if self._line or self._overlong:
            lines += self._take_output(b"\n")
        self._take_errors(self._err.flush())
        return lines

    def close(self) -> None:
        self._file.close()

    def _take_output(self, data: bytes) -> str:
        if data and self._in_error_line:
            self._write(b"\n")
            self._in_error_line = False
        head, newline, rest = data.rpartition(b"\n")
        self._write(head + newline)
        lines = self._complete(head) if newline else ""
        self._take_errors(b"")
        self._write(rest)
        self._extend(rest)
        return lines

    def _complete(self, head: bytes) -> str:
        first, _, others = head.partition(b"\n")
        self._extend(first)
        self._line += b"\n" + others + b"\n" if others else b"\n"
        lines = self._line.decode(errors="replace")
        self._line, self._overlong = bytearray(), False
        return lines

    def _extend(self, part: bytes) -> None:
        if self._overlong:
            return
        self._line += part
        if len(self._line) > MAX_LINE_BYTES:
            self._line, self._overlong = bytearray(), True
            self.overlong_lines += 1

    def _take_errors(self, data: bytes) -> None:
        self._error_tail = (self._error_tail + data)[-ERROR_TAIL:]
        self._held_errors += data
        mid_line = self._line or self._overlong
        if self._held_errors and (not mid_line or len(self._held_errors) > MAX_HELD_ERRORS):
            if not data and not self._held_errors.endswith(b"\n"):
                self._held_errors += b"\n"  # more output follows at once
            self._write(self._held_errors)
            self._in_error_line = not self._held_errors.endswith(b"\n")
            self._held_errors = bytearray()

    def _write(self, data: bytes | bytearray) -> None:
        self._file.write(data)
        self._file.flush()
