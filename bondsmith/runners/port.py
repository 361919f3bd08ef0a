"""The runner port: all that the proof needs to know about one test Gate's runner and its language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol

from bondsmith.config.repo import RepoConfig
from bondsmith.facts.results import TestResult
from bondsmith.runners.paths import matches
from bondsmith.runners.proposal import Proposal, RepoFiles, in_test_folder, is_sample
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree, is_under

MAX_REPORT_BYTES = 64 * 2**20
MAX_OUTPUT_CHARS = 4000


class UnusableReport(Exception):
    """Says what is wrong with a report, and the fix."""


@dataclass(frozen=True)
class Declared:
    """A test as the source has it."""

    name: str  # exactly as in its TestResults
    body: str  # free of its own name, its decorators, comments and layout: equal bodies are the same test
    head: str = ""  # its decorators, attributes or table, likewise
    expected: bool = True  # False where it need not be in this Gate's report: a sample, a shared suite, another Gate's
    rows: int | None = None  # it has at least so many, where the source lists them


@dataclass(frozen=True)
class Canary:
    file: str
    content: bytes  # the whole file, with the canary in it


class Regions(Protocol):
    """Splits a file that holds both code and tests. None stands for a file that is not there."""

    def tests(self, source: bytes | None) -> str:
        """The test regions, in a form that is equal where they are. Empty if there are none."""

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        """One file with the code of the first and the test regions of the second."""


class Runner(ABC):
    """Every path is from the repo's root. No method raises on source that does not parse."""

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()  # of the source files that it can read
    command: ClassVar[str] = "(?!)"  # a pattern that finds it in a command line
    test_paths: ClassVar[tuple[str, ...]] = ()  # the default, under the Gate's folder
    config_paths: ClassVar[tuple[str, ...]] = ()  # its own config, which counts as tests whatever `paths` says
    loose_names: ClassVar[str] = "(?!)"  # names of test files that code could have too
    test_sign: ClassVar[bytes] = b"(?!)"  # what such a file holds if it is a test
    dropped_variables: ClassVar[tuple[str, ...]] = ()  # inherited variables that change what it runs
    caches: ClassVar[tuple[str, ...]] = ()  # what it writes into a checkout as it runs
    warm: ClassVar[tuple[str, ...]] = ()  # those of its caches that may stay from one tree to the next
    dependency_folders: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # each with the files that an install rewrites
    search_paths: ClassVar[tuple[str, ...]] = ()  # variables that list the folders to import from

    def __init__(self, config: RepoConfig, gate: str) -> None:
        self.config, self.gate, self.tests = config, config.gates[gate], config.tests_of(gate)

    @classmethod
    def detect(cls, site: RepoFiles) -> Iterable[Proposal]:
        """The Gates that this runner would have in a repo with no config."""
        return ()

    def script(self, canaries: Sequence[str] = (), alone: bool = False) -> str:
        """The shell script to run in place of the Gate's `run`, in its `cwd`, on any host.

        It leaves a report in $BONDSMITH_REPORT, turns fail-fast off, and lets other files run when one is broken.
        `canaries` are the tokens of those in the tree; with `alone`, only they run, where the runner can be told so.
        """
        script = Script(self.gate)
        self._arm(script, canaries, alone and bool(canaries))
        return script.text()

    def read(self, report: bytes | None, output: str, tree: Tree, checkout: str = "") -> tuple[TestResult, ...]:
        """The results of a run, or `UnusableReport`. `checkout` is where it ran, and is dropped from names."""
        if report is not None and len(report) > MAX_REPORT_BYTES:
            raise UnusableReport(f"the report is over {MAX_REPORT_BYTES >> 20} MiB: have the runner log less in it")
        if report and report.strip():
            return tuple(_portable(result, checkout) for result in self._parse(report, tree))
        if broken := self._broken_at_start(output):
            return (_portable(broken, checkout),)
        raise UnusableReport(f"the Gate left no report: {self._report_fix}")

    def declared(self, path: str, tree: Tree) -> tuple[Declared, ...]:
        """The tests in a file's source, whether or not anything runs them."""
        found = self._declared(path, tree) if path.endswith(self.suffixes) else ()
        ours = self.owns(path) and not is_sample(path.removeprefix(f"{self.gate.cwd}/"))
        return tuple(test if ours else replace(test, expected=False) for test in found)

    def regions(self, path: str, tree: Tree) -> Regions | None:
        """How to split a file that may hold tests beside code. None for one that cannot."""
        return None

    @abstractmethod
    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        """A test that must fail, written like one that ran, and in its file. None if that file cannot take one.

        The token is lower-case letters and digits, and is in the `name` of the canary's result.
        """

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        """The files of the tree that the code in this file imports."""
        return frozenset()

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        """Where a test file of the old tree goes, and its content, once its imports follow the renamed modules."""
        return path, old.read(path) or b""

    def require_readable(self, path: str, old: Tree, new: Tree) -> None:
        """Raises `MissingFact` if a changed file has syntax that cannot be read, where that could hide something."""
        return

    def named_like_tests(self, tree: Tree) -> Iterator[str]:
        """Such as ab_test.py: it is outside the test folders, holds no test, and code imports it."""
        sources, loose = tree.under(self.gate.cwd, self.suffixes), re.compile(self.loose_names)
        for path in sources:
            named = loose.fullmatch(path.rpartition("/")[2]) and not in_test_folder(path)
            if named and not re.search(self.test_sign, tree.source(path)):
                code = (each for each in sources if not self.is_test(each))
                if self._is_imported(path, code, tree):
                    yield path

    def owns(self, path: str) -> bool:
        """Whether a file is in the Gate's folder, and not in that of another test Gate further down."""
        return is_under(path, self.gate.cwd) and not any(is_under(path, folder) for folder in self._inner_folders)

    def is_test(self, path: str) -> bool:
        return matches(self.tests.paths, path)

    @cached_property
    def _inner_folders(self) -> list[str]:
        folders = (gate.cwd for name, gate in self.config.gates.items() if self.config.has_report(name))
        return [folder for folder in folders if folder != self.gate.cwd and is_under(folder, self.gate.cwd)]

    def _used_elsewhere(self, word: str, path: str, tree: Tree) -> bool:
        """Whether another test file has this word, as it would if it imported or extended what is so named."""
        pattern = re.compile(rb"\b%s\b" % re.escape(word.encode(errors="replace")))
        return any(pattern.search(tree.source(each)) for each in self._other_tests(path, tree))

    def _is_shared(self, path: str, tree: Tree) -> bool:
        """Whether another test file imports this one, and so may be what runs its tests."""
        return self._is_imported(path, self._other_tests(path, tree), tree)

    def _is_imported(self, path: str, by: Iterable[str], tree: Tree) -> bool:
        """Only the files that have its name in them are parsed."""
        name = (
            re.sub(r"/(index|__init__)\.\w+$", "", path).rpartition("/")[2].partition(".")[0].encode(errors="replace")
        )
        return any(name in tree.source(each) and path in self.imports(each, tree) for each in by)

    def _other_tests(self, path: str, tree: Tree) -> Iterator[str]:
        return (each for each in tree.under(self.gate.cwd, self.suffixes) if each != path and self.is_test(each))

    def _declared(self, path: str, tree: Tree) -> Iterable[Declared]:
        return ()

    @abstractmethod
    def _arm(self, script: Script, canaries: Sequence[str], alone: bool) -> None: ...

    @abstractmethod
    def _parse(self, report: bytes, tree: Tree) -> Iterable[TestResult]: ...

    def _broken_at_start(self, output: str) -> TestResult | None:
        """The import or compile error that ended a run before it had a report, if the output shows one."""
        return None

    @property
    def _report_fix(self) -> str:
        own = 'write JUnit XML to "$BONDSMITH_REPORT"'
        if self.gate.writes_report:
            return f"its command must run to the end and {own}"
        return f"its command must start {self.name} with the environment that it is given, or {own}"


def _portable(result: TestResult, checkout: str) -> TestResult:
    """The same in whichever checkout it ran, and of a bounded size."""
    name, row, output = (text.replace(checkout or "\0", ".") for text in (result.name, result.row, result.output))
    if len(output) > MAX_OUTPUT_CHARS:
        output = f"{output[: MAX_OUTPUT_CHARS // 2]}\n[...]\n{output[-MAX_OUTPUT_CHARS // 2 :]}"
    unchanged = (name, row, output) == (result.name, result.row, result.output)
    return result if unchanged else result.but(name=name, row=row, output=output)
