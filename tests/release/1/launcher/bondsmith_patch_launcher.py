"""An example Launcher. Its harness is `git am`: it commits the patch that is named as its model.

That is enough to show a Launcher's two jobs: to give a command line, and to say what the output means.
"""

from collections.abc import Iterator, Sequence

from bondsmith.workers.port import Began, Ended, Launcher, Reader, Report, Request, Said, Trouble, Used


class Progress(Reader):
    _last = ""

    def lines(self, text: str) -> Iterator[Report]:
        for line in text.splitlines():
            if line.startswith("Applying: "):
                yield Began(line, "other", line)
                yield Said(line.removeprefix("Applying: "))
                self._last = line

    def close(self, errors: str) -> Iterator[Report]:
        yield Used(input=0, output=0, usd=0)
        if "could not open" in errors:
            yield Trouble("refused", errors)
        else:
            yield Ended(self._last, ok="error:" not in errors)


class Patch(Launcher):
    def command(self, request: Request) -> Sequence[str]:
        return ["git", "am", *request.args, "--", request.model or "change.patch"]

    def reader(self, request: Request) -> Reader:
        return Progress()
