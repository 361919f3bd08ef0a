"""Spells out a package's script as the commands that it runs in turn, and joins some of those again."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

MAX_DEPTH, MAX_STEPS = 4, 20
_PART = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\([^()]*\)|(?<!&)&(?!&)|[^&;])+""")
_CALL = (
    r"(?:(?:npm|pnpm|yarn|bun)(?: -s| --silent)?(?: run(?:-script)?)?|node --run|nr)(?: -s| --silent)? "
    r"(?P<name>\w[\w:.-]*)(?: (?:-- )?(?P<rest>.*))?"
)
_CALLS_SEVERAL = re.compile(r"(?:npx )?(run-[sp]|npm-run-all2?|concurrently) |pnpm (?:run )?(?=[\"']?/)")
_IN_MEMBERS = re.compile(r"--workspace|--filter|-[wr]\b")
_CHANGES_THE_SHELL = re.compile(r"(cd|export|\.|source|set) |\w+=\S*$")


@dataclass(frozen=True)
class Step:
    command: str
    spelt: str  # the command, with the text of a script that it starts and that could not take its place
    scripts: tuple[str, ...] = ()  # through which it is reached, the outermost first


def steps_of(script: str, scripts: Mapping[str, object], depth: int = MAX_DEPTH) -> list[Step]:
    """The commands that a script runs in turn, with its `pre` and `post` scripts."""
    written = (str(scripts.get(name, "")) for name in (f"pre{script}", script, f"post{script}"))
    parts = filter(None, (part.strip() for text in written for part in _PART.findall(text)))
    found = (step for part in parts if script in scripts for step in _expanded(part, scripts, depth))
    return [Step(step.command, step.spelt, (script, *step.scripts)) for step in islice(found, MAX_STEPS)]


def joined(preparations: Sequence[str], runs: Sequence[str]) -> str:
    """Makes one command, in which a failed preparation fails the whole and yet lets the runner start.

    A type check or a build may well refuse the new tests on the old code, where their results are needed all the same.
    """
    if not preparations:
        return " && ".join(runs)
    before = (f"{each} || {'exit' if _CHANGES_THE_SHELL.match(each) else 'failed=1'}; " for each in preparations)
    return f"{''.join(before)}{' && '.join(runs)} && exit ${{failed:-0}}"


def _expanded(command: str, scripts: Mapping[str, object], depth: int) -> Iterator[Step]:
    if depth and (several := list(_several(command, scripts))):
        yield from (step for each in several for step in _expanded(each, scripts, depth - 1))
        return
    called = re.search(rf"(?:^| ){_CALL}$", command) if depth and not _IN_MEMBERS.search(command) else None
    inner = steps_of(called["name"], scripts, depth - 1) if called else []
    if not (called and inner):
        yield Step(command, command)
    elif called.start() or any(_CHANGES_THE_SHELL.match(step.command) for step in inner):
        yield Step(command, " && ".join([*(step.spelt for step in inner), command]), (called["name"],))
    else:
        last, rest = inner.pop(), f" {called['rest']}" if called["rest"] else ""
        yield from (*inner, Step(last.command + rest, last.spelt + rest, last.scripts))


def _several(command: str, scripts: Mapping[str, object]) -> Iterator[str]:
    """Yields the commands that `run-s lint test:*` or the like starts."""
    if not (found := _CALLS_SEVERAL.match(command)):
        return
    try:
        words = shlex.split(command[found.end() :])
    except ValueError:
        return
    for word in (word for word in words if not word.startswith("-")):
        if found[1] == "concurrently" and not re.match(r"(npm|pnpm|yarn):", word):
            yield from [word] if " " in word or word in ("jest", "vitest") else []
            continue
        name, _, rest = re.sub(r"^(npm|pnpm|yarn):", "", word).partition(" ")
        glob = re.escape(name).replace(r"\*\*", ".*").replace(r"\*", ".*" if found[1] == "concurrently" else "[^:]*")
        try:
            pattern = re.compile(f"^{glob}$" if found[1] else name.strip("/"))
        except re.error:
            continue
        given = re.sub(r"\{[@*\d][^}]*\}|^-- ?", "", rest).strip()
        yield from (f"npm run {each} {given}".strip() for each in scripts if pattern.search(each))
