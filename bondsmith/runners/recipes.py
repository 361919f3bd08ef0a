"""Reads Makefiles and justfiles as far as to tell which commands a target runs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

MAX_EXPANSIONS = 8
MAX_LINE_LENGTH = 20_000
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_INCLUDE = re.compile(r"(?:[-s]?include|import\??|mod\??\s+[\w-]+)\s+(.*)")
_RULE = re.compile(r"@?([^\s:#](?:[^:#]|:(?<==:))*?)\s*::?(?!=)([^;#]*)(?:;(.*))?.*")
_DIRECTIVE = re.compile(r"\s*(#|$|(ifn?(eq|def)|else|endif)\b)")
_REFERENCE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}")


@dataclass
class _Rule:
    needs: list[str]
    lines: list[str] = field(default_factory=list)


class Recipes:
    def __init__(self, *, is_make: bool) -> None:
        self._is_make = is_make
        self._variables = {"MAKE": "make"}
        self._rules: dict[str, list[_Rule]] = {}
        self._exported: list[str] = []

    @property
    def environment(self) -> dict[str, str]:
        """The variables that it exports, each as shell source."""
        return {name: self._as_shell(self._variables[name], _Rule([])) for name in self._exported}

    def has(self, target: str) -> bool:
        return target in self._rules

    def read(self, source: str) -> Iterator[str]:
        """Takes in a file's variables and rules, and yields each file that it includes."""
        lines: list[str] = []
        for line in re.sub(r"\\\r?\n", " ", self._without_defines(source)).splitlines():
            if line.startswith("\t") or (not self._is_make and line.startswith(" ")):
                lines.append(line.strip())
            elif _DIRECTIVE.match(line):
                continue
            elif found := _ASSIGNMENT.match(line.strip()):
                self._assign(found[1], found[2], found[3].partition(" #")[0].strip())
                self._exported += [found[1]] if line.lstrip().startswith("export ") else []
            elif found := _INCLUDE.match(line.strip()):
                names = re.sub(r"\$\(wildcard ([^)]*)\)", r"\1", self._expanded(found[1]))
                yield from (name.strip("'\"") for name in names.split())
            elif found := _RULE.fullmatch(line):
                lines = self._add(found[1], found[2], found[3])

    def commands(self, targets: Iterable[str]) -> Iterator[str]:
        """Yields the shell source that the targets run, in order. Where one cannot be found, that of every target."""
        first = [name for name in self._rules if not name.startswith(".") and "%" not in name][:1]
        wanted = list(targets) or self._variables.get(".DEFAULT_GOAL", "").split() or first
        if not self._is_make:  # the other words may be a recipe's arguments
            wanted = [name for name in wanted if name in self._rules] or wanted
        seen: set[str] = set()
        for target in wanted if all(map(self._rules_for, wanted)) else self._rules:
            yield from self._run(target, seen)

    def _without_defines(self, source: str) -> str:
        def note(found: re.Match[str]) -> str:
            self._variables[found[1]] = re.sub(r"(?m)^\s*[@+-]+", "", found[2])
            return ""

        return re.sub(r"(?ms)^define\s+([\w.-]+)[^\n]*\n(.*?)^endef", note, source)

    def _assign(self, name: str, how: str, value: str) -> None:
        before = self._variables.get(name, "") if how == "+" else ""
        self._variables[name] = f"{before} {value}".strip() if self._is_make else value.strip("'\"")

    def _add(self, head: str, needs: str, inline: str | None) -> list[str]:
        """Adds a rule, and returns the list that its lines go in."""
        rule = _Rule(re.findall(r"[^\s()|&]+", self._expanded(needs)), [inline.strip()] if inline else [])
        for target in self._expanded(head).split()[: None if self._is_make else 1]:
            self._rules.setdefault(target, []).append(rule)
        return rule.lines

    def _rules_for(self, target: str) -> list[_Rule]:
        patterns = (name for name in self._rules if "%" in name and fnmatchcase(target, name.replace("%", "*")))
        return [rule for name in (target, *patterns) for rule in self._rules.get(name, ())]

    def _run(self, target: str, seen: set[str]) -> Iterator[str]:
        waiting: list[str | _Rule] = [target]
        while waiting:
            item = waiting.pop()
            if isinstance(item, _Rule):
                yield from (self._as_shell(line, item) for line in item.lines)
            elif item not in seen:
                seen.add(item)
                for rule in reversed(self._rules_for(item)):
                    waiting += [rule, *reversed(rule.needs)]

    def _as_shell(self, line: str, rule: _Rule) -> str:
        text = self._expanded(re.sub(r"\$\(call ([\w.-]+),([^)]*)\)", r"$(\1); \2", line)).lstrip("@+- ")
        if not self._is_make:
            return re.sub(r"\{\{.*?\}\}", "${UNKNOWN}", text)
        text = text.replace("$<", "".join(rule.needs[:1])).replace("$^", " ".join(rule.needs))
        return re.sub(r"(?<!\$)\$\((\w+)\)", r"${\1}", text).replace("$(shell ", "$(").replace("$$", "$")

    def _expanded(self, text: str) -> str:
        for _ in range(MAX_EXPANSIONS):
            text = _REFERENCE.sub(lambda found: self._variables.get(found[1] or found[2], found[0]), text)
            text = text[:MAX_LINE_LENGTH]
        return text
