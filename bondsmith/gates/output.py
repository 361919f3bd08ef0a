"""A Gate's output, on disk as it comes: with no secret in it, and of a bounded size."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.redaction import Redactor

HEAD_BYTES = 8 * 2**20
TAIL_BYTES = 2 * 2**20


class Output:
    """Redacts secrets, those of some environments too. Of more than it can hold, it keeps the start and the end."""

    def __init__(self, path: Path, *environments: Mapping[str, str], secrets: Iterable[str] = ()) -> None:
        self.redactor = Redactor(*environments, secrets=secrets)
        self._path, self._file = path, path.open("wb", buffering=0)
        self._size, self._end = 0, bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._file:
            if (unwritten := self._size - HEAD_BYTES) > TAIL_BYTES:
                self._store(f"\n[{unwritten - TAIL_BYTES} bytes are left out here]\n".encode())
                self._store(self._last(TAIL_BYTES))
            else:
                self._store(self.redactor.feed(bytes(self._end[-unwritten:])) if unwritten > 0 else b"")
                self._store(self.redactor.flush())

    def write(self, data: bytes) -> None:
        if (room := HEAD_BYTES - self._size) > 0:
            self._store(self.redactor.feed(data[:room]))
        self._size += len(data)
        self._end += data
        del self._end[: -2 * TAIL_BYTES]

    def say(self, line: str) -> None:
        self.write(f"\n[bondsmith] {line}\n".encode(errors="replace"))

    def tail(self, size: int) -> str:
        last = self._last(size)
        whole_lines = last.partition(b"\n")[2] if len(last) == size else last
        return (whole_lines or last).decode(errors="replace")

    def unredacted_tail(self, size: int) -> str:
        return self._end[-size:].decode(errors="replace")

    def _last(self, size: int) -> bytes:
        """Returns the last bytes. They are redacted before they are cut, so that the cut leaves no half of a key."""
        return self.redactor.whole(bytes(self._end[-size - 2**16 :]))[-size:]

    def _store(self, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError as error:
            raise EnvironmentFailed(
                f"cannot be written: {error.strerror}", where=self._path, fix="free some disk"
            ) from None
