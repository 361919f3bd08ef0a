"""Any program as a Worker: a shell command, with the prompt on standard input."""

import re
import shlex
from collections.abc import Iterator, Sequence

from bondsmith.workers.port import Began, Ended, Event, Launcher, Model, Reader, Report, Request, Said, Trouble, Used

TAIL = 4000
_REPORT = re.compile(r'^\{\s*"bondsmith"\s*:.*\n?', re.MULTILINE)
_PLAIN_PROGRAM = re.compile(r"\s*(/[\w./+-]+|\w[\w.+-]*)(?:\s*$|[ \t]+(?![ \t(])[^;|\n]*$)")
_SHELL_WORDS = re.compile(
    "alias|case|cd|command|echo|eval|exec|exit|export|false|for|hash|if|kill|printf|read|readonly|return|set|source"
    "|test|time|trap|true|type|ulimit|umask|unset|until|wait|while"
)


class CommandReader(Reader):
    """The end of the output is what the Worker said. A line such as `{"bondsmith": "used", ...}` is a report."""

    _tail = ""

    def lines(self, text: str) -> Iterator[Report]:
        if '"bondsmith"' in text:
            yield from super().lines("".join(_REPORT.findall(text)))
            text = _REPORT.sub("", text)
        if text.strip():
            self._tail = (self._tail + text)[-TAIL:]
            yield Said(self._tail)

    def event(self, event: Event) -> Iterator[Report]:
        match event.pop("bondsmith"):
            case "model":
                yield Model(event["name"])
            case "used":
                yield Used(**event)
            case "action":
                yield Began("", event["kind"], event["target"])
                yield Ended("", event.get("ok", True))
            case "trouble":
                yield Trouble(event["kind"], event.get("message") or event["kind"], wait=event.get("wait"))
            case _:
                self.unread_lines += 1


class Command(Launcher):
    install = "install it, or fix `run` in its table in the home's config.toml"
    login = "log in to the program that it runs, or set its key"

    def command(self, request: Request) -> Sequence[str]:
        return ["/bin/sh", "-c", " ".join([(request.run or "").rstrip(), *map(shlex.quote, request.args)])]

    def interactive(self, request: Request, prompt: str) -> Sequence[str]:
        return self.command(request)

    def reader(self, request: Request) -> Reader:
        return CommandReader()

    def needs(self, request: Request) -> str:
        if not request.run or not request.run.strip():
            raise ValueError('has no `run`: add one, such as run = "my-agent --headless"')
        first = _PLAIN_PROGRAM.match(request.run)  # only the shell can tell what anything more involved will start
        return first[1] if first and not _SHELL_WORDS.fullmatch(first[1]) else ""
