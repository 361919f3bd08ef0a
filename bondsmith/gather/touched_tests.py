"""Finds, from the source, the old tests that a change may have weakened, and the functions that each is about."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from bondsmith.facts.edits import Edits, SourceTest
from bondsmith.facts.selector import TestSelector
from bondsmith.gather.changed_code import Code, functions_in, source_of
from bondsmith.gather.changed_lines import lines_changed
from bondsmith.gather.split import Split
from bondsmith.runners.kinds.places import Places
from bondsmith.runners.port import Runner
from bondsmith.runners.tree import Tree, folder_of
from bondsmith.verbs.rules.edited_lines import span
from bondsmith.verbs.rules.regressions import known_tests, match_tests

MAX_USERS_OF_A_HELPER = 10
MAX_FILES = 30
_LITERAL = re.compile(r"""(?<![\w.])\d+(?:\.\d+)?|"[^"\n]*"|'[^'\n]*'""")


@dataclass(frozen=True)
class Touched:
    """An old test that is edited, or uses a helper that is."""

    old: SourceTest
    new: SourceTest
    by: Literal["edit", "helper"]
    removed: str  # the lines that it has lost
    helper: str = ""

    @cached_property
    def names(self) -> list[str]:
        """The words of its old form, those of the lines that it has lost first."""
        return list(dict.fromkeys(words_in(f"{self.removed} {self.old.body} {self.old.head} {self.helper}")))

    @cached_property
    def old_values(self) -> set[str]:
        """Those of the lines that it has lost, and any other that it no longer has."""
        return literals_in(self.removed) | (literals_in(self.old.body) - literals_in(self.new.body))

    @cached_property
    def new_names(self) -> set[str]:
        return set(words_in(f"{self.new.body} {self.new.head} {self.helper}"))


def words_in(text: str) -> list[str]:
    return re.findall(r"[\w$]+", text)


def literals_in(text: str) -> set[str]:
    return {each.strip("\"'") for each in _LITERAL.findall(text)}


def touched_tests(split: Split, runner: Runner, edits: Edits, allowed: TestSelector) -> list[Touched]:
    """A test that has only gained lines at its end notices all that it did."""
    kept = match_tests(known_tests(None, edits.old), known_tests(None, edits.new)).kept
    pairs = [(old.written[-1], new.written[-1]) for old, new in kept]
    edited = [
        Touched(old, new, "edit", _lost_lines(split, new.file, old.function.title))
        for old, new in pairs
        if old.head != new.head or not _only_grows(old.body, new.body)
    ]
    known = {each.old.function for each in edited}
    users = (each for each in _users_of_helpers(split, runner, edits) if each.old.function not in known)
    return [each for each in (*edited, *users) if not allowed.function(each.old.function)]


def lines_of_tests(split: Split, edits: Edits) -> set[tuple[str, int]]:
    """Returns the file and the number of each line that is in a test of the changed files."""
    lines = {path: split.new.text(path).split("\n") for path in {each.file for each in edits.new}}
    return {(each.file, at) for each in edits.new for at in span(lines[each.file], each.function.title)}


def functions_near(split: Split, runner: Runner, tree: Tree, touched: Sequence[Touched]) -> list[Code]:
    """Returns the functions that these tests name, and all those of the files that they import."""
    places, files = Places(split.new), {each.new.file for each in touched}
    code = [path for path in tree.under(".", runner.suffixes) if not split.suite.is_test(path)]
    imported = {each for path in files for each in runner.imports(path, split.new)} | files
    folders, names = set(map(folder_of, files)), {name for each in touched for name in (*each.names, *each.new_names)}
    code.sort(key=lambda path: (path not in imported, folder_of(path) not in folders))
    found: list[Code] = []
    naming = (path for path in code if not names.isdisjoint(words_in(tree.text(path))) and not places.of(path))
    own = (
        [each for each in functions_in(source_of(path, tree)) if path in imported or each.title in names]
        for path in naming
    )
    for functions in islice(filter(None, own), MAX_FILES):
        found += (each for each in functions if each.function.exempt not in ("abstract", "logging"))
    return found


def _only_grows(old: str, new: str) -> bool:
    """Whether all that is new comes after the old. A block that it adds, as for a `finally`, is not after it."""
    start = old.rstrip(" )}")
    return new == old or (
        new.startswith(old.removesuffix(" )").removesuffix(" }")) and _begins_a_statement(new[len(start) :])
    )


def _begins_a_statement(rest: str) -> bool:
    return bool(re.match(r"[ )}]*(\( )*(?!(or|if|except|finally|catch|else)\b)\w", rest))


def _lost_lines(split: Split, path: str, title: str) -> str:
    changed = lines_changed(split, path)
    lines = split.old.text(changed.old_path).split("\n")
    return "\n".join(lines[at - 1] for at in span(lines, title) if at in changed.removed)


def _users_of_helpers(split: Split, runner: Runner, edits: Edits) -> Iterator[Touched]:
    called = {word for each in edits.old for word in words_in(each.body)}  # a test's title may be a helper's name too
    for path, helper in _edited_helpers(split, runner, {each.function.title for each in edits.old} - called):
        files = (path, *filter(runner.is_test, split.old.under(".", runner.suffixes)))
        naming = (each for each in dict.fromkeys(files) if helper.title in split.old.text(each))
        tests = (test for each in naming for test in runner.declared(each, split.old) if test.expected)
        users = (
            test
            for test in tests
            if helper.title in words_in(test.body) and test in runner.declared(test.file, split.new)
        )
        lost = _lost_lines(split, path, helper.title)
        yield from (
            Touched(test, test, "helper", lost, helper.function.words) for test in islice(users, MAX_USERS_OF_A_HELPER)
        )


def _edited_helpers(split: Split, runner: Runner, tests: Collection[str]) -> Iterator[tuple[str, Code]]:
    for path in (path for path in split.changed_tests if path.endswith(runner.suffixes) and path in split.old):
        now = {each.function.name: each.function.words for each in _helpers(path, split.new)}
        for old in _helpers(path, split.old):
            is_helper = old.title not in tests and not old.function.outer and old.function.name in now
            if is_helper and not _only_grows(old.function.words, now[old.function.name]):
                yield path, old


def _helpers(path: str, tree: Tree) -> list[Code]:
    return [Code(source, each) for each in source.helpers()] if (source := source_of(path, tree)) else []
