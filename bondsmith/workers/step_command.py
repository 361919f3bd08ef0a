"""A Step's `run`. It is started, confined and recorded as a Worker is, with no prompt, no model and no key."""

from collections.abc import Iterator, Sequence

from bondsmith.base.names import COMMAND_LAUNCHER
from bondsmith.config.settings import LauncherSettings
from bondsmith.workers.port import Launcher, Reader, Report, Request, Said, Used
from bondsmith.workers.routing import Choice

TAIL = 4000


class _Output(Reader):
    _tail = ""

    def lines(self, text: str) -> Iterator[Report]:
        self._tail = (self._tail + text)[-TAIL:]
        yield Said(self._tail)

    def close(self, errors: str) -> Iterator[Report]:
        yield Used(input=0, output=0, cache_read=0, cache_write=0, usd=0)


class _Shell(Launcher):
    def command(self, request: Request) -> Sequence[str]:
        return ["/bin/sh", "-c", f"exec 2>&1\n{request.run}"]

    def reader(self, request: Request) -> Reader:
        return _Output()

    def needs(self, request: Request) -> str:
        return ""


def choice_for(command: str) -> Choice:
    return Choice(COMMAND_LAUNCHER, _Shell(), LauncherSettings(run=command))
