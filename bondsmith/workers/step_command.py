"""A Step's `run`. It is started, confined and recorded as a Worker is, with no prompt, no model and no key."""

from collections.abc import Iterator, Sequence

from bondsmith.config.settings import LauncherSettings
from bondsmith.workers.port import Launcher, Reader, Report, Request, Said
from bondsmith.workers.routing import Choice

TAIL = 4000


class _Output(Reader):
    _tail = ""

    def lines(self, text: str) -> Iterator[Report]:
        self._tail = (self._tail + text)[-TAIL:]
        yield Said(self._tail)


class _Shell(Launcher):
    def command(self, request: Request) -> Sequence[str]:
        return ["/bin/sh", "-c", f"exec 2>&1\n{request.run}"]

    def reader(self, request: Request) -> Reader:
        return _Output()

    def needs(self, request: Request) -> str:
        return ""


def choice_for(command: str) -> Choice:
    return Choice("sh", _Shell(), LauncherSettings(run=command))
