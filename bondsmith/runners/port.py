"""`Runner`: all that the proof needs to know about one test Gate's runner and its language."""

import codecs
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

from tree_sitter import Node

from bondsmith.config.repo import Gate, RepoConfig
from bondsmith.facts.edits import SourceTest
from bondsmith.facts.needs import MissingFact
from bondsmith.facts.results import TestResult, within
from bondsmith.runners.causes import ANY_LANGUAGE
from bondsmith.runners.paths import in_test_folder, is_data, is_sample, matches
from bondsmith.runners.proposal import Linter, Proposal, RepoFiles
from bondsmith.runners.script import Script
from bondsmith.runners.selection import Selection
from bondsmith.runners.syntax import errors, parse
from bondsmith.runners.tables import Tables
from bondsmith.runners.tree import MAX_SOURCE_BYTES, Tree

MAX_REPORT_BYTES = 128 * 2**20
MAX_SCRIPT_LENGTH = 100_000  # it is one argument of a command
_PLACEHOLDER = re.compile(rb"\{\{ ?[\w.]+ ?[}|]|\{%|<%")  # as a template has


class UnusableReport(Exception):
    """Says what is wrong with a report, and the fix."""


@dataclass(frozen=True)
class Canary:
    file: str
    content: bytes  # the whole file, with the canary in it


class Regions(Protocol):
    """Splits a file that holds both code and tests. None stands for a file that is not there."""

    def tests(self, source: bytes | None) -> str:
        """The test regions as text to compare. Empty if there are none."""

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        """One file with the code of the first and the test regions of the second."""


class Runner(ABC):
    """Every path is from the repo's root. Only `require_readable` raises on source that does not parse."""

    # Of the tool.
    name: ClassVar[str]
    command = "(?!)"  # a pattern that finds it in a command line
    config_paths: tuple[str, ...] = ()  # its own config, which counts as tests whatever `paths` says
    start_error = "(?!)"  # a pattern of output from a run that broke before it had a report; group 1 is the error
    narrows = False  # whether its shims heed a Selection's `files` and `apart`
    lists = False  # and its `lists`
    shares_a_process = False  # whether what one test file imports is there for the tests of all

    # Of its language. A class of `languages/` sets these and reads the source, and a tool only adds to them.
    script_files: ClassVar[Mapping[str, str]] = {}  # a pattern of a command that may start it, and the file it reads
    manifest = ""  # the one of those files that `detect` understands
    project_files: tuple[str, ...] = ()  # any of these makes a folder a package of its own
    suffixes: tuple[str, ...] = ()  # of the source files that it can read
    grammar = ""  # the tree-sitter grammar that parses them
    test_paths: tuple[str, ...] = ()  # the default, under the Gate's folder
    ambiguous_names = "(?!)"  # names of test files that code could have too
    test_sign = b"(?!)"  # a pattern of how a test begins
    hooks = "(?!)"  # a pattern of a line by which one test file acts on the tests of others
    tests_in_code = False  # whether a file may be code though it holds tests
    detects_every_test = False  # whether a file of its language holds no test unless `detect` found one
    signs_of_rigging = "(?!)"  # a pattern of words that code would need in order to meddle with a runner
    messages = ANY_LANGUAGE  # how its language says that a name is missing
    dropped_variables: tuple[str, ...] = ()  # no Gate inherits these: they change what runs, or share a cache
    search_paths: tuple[str, ...] = ()  # variables that list the folders to import from
    program_folders: tuple[str, ...] = ()  # those of a project that it puts first on PATH, as a Worker then has them
    dependency_folders: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # each with the files that an install rewrites
    caches: tuple[str, ...] = ()  # what it writes into a checkout as it runs
    warm: tuple[str, ...] = ()  # those of its caches that stay from one tree to the next, as the base left them
    lock_files: tuple[str, ...] = ()  # what it writes before any test runs, where the tree has none
    compiles = False  # whether it is slow until its caches hold the built dependencies
    package_files: tuple[str, ...] = ()  # manifests and lock files

    def __init__(self, config: RepoConfig, gate: str) -> None:
        self.config, self.gate, self.tests = config, config.gates[gate], config.tests_of(gate)

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterable[Proposal]:
        """The Gates that this runner would have in a repo with no config."""
        return ()

    @classmethod
    def unread_suites(cls, repo: RepoFiles) -> Iterable[Proposal]:
        """A Gate for each package of its language that has only a runner which Bondsmith cannot read."""
        return ()

    @classmethod
    def linters(cls, repo: RepoFiles, folder: str) -> Iterable[Linter]:
        """The linters and type checkers that the project in a folder is set up for, the best first."""
        return ()

    @classmethod
    def named_test_paths(cls, gate: Gate, tree: Tree) -> Iterable[str]:
        """Patterns, from the root, of the tests that its options in the base name beyond `test_paths`."""
        return ()

    def leaving_out(self, folders: Sequence[str]) -> str:
        """The command of a detected Gate, changed so that it does not run the packages in these folders."""
        return self.gate.run

    def variables_by_hand(self, project: Path) -> Iterable[str]:
        """Assignments, in shell, that let a command in a project's folder find the code as it does in a Gate."""
        return ()

    def script(self, selection: Selection, tree: Tree) -> str:
        """The shell script to run on a tree in place of the Gate's `run`, in its `cwd`, on any host.

        It leaves a report in $BONDSMITH_REPORT, turns fail-fast off, and lets other files run when one is broken.
        """
        script = Script(self.gate, selection, tree)
        self._prepare(script)
        if selection.hidden or selection.plain:
            script.hide_from_other_steps(selection.hidden, selection.plain)
        if len(text := script.text()) > MAX_SCRIPT_LENGTH and (selection.files or selection.apart):
            return self.script(replace(selection, files=None, lists=False, apart=None), tree)
        return text

    def read(self, report: bytes | None, output: str, tree: Tree, checkout: str = "") -> tuple[TestResult, ...]:
        """The results of a run, or `UnusableReport`. `checkout` is where it ran, and is dropped from names."""
        if report is not None and len(report) > MAX_REPORT_BYTES:
            raise UnusableReport(f"the report is over {MAX_REPORT_BYTES >> 20} MiB: have the runner log less in it")
        if report and not report.isspace():
            return tuple(_portable(result, checkout) for result in self._results(report, tree))
        if error := re.search(self.start_error, output, re.M | re.S):
            return (_portable(TestResult(file="", name="", outcome="broken", output=error[1]), checkout),)
        start = f"start {self.name} with the environment that it is given, or"
        place = f"files that match {self.gate.report_files}" if self.gate.report_files else '"$BONDSMITH_REPORT"'
        fix = f"{'run to the end and' if self.gate.writes_report else start} write JUnit XML to {place}"
        raise UnusableReport(f"the Gate left no report: its command must {fix}")

    def listed(self, listing: bytes, tree: Tree, checkout: str = "") -> tuple[TestResult, ...]:
        """The tests that a run has only listed, named as in a report, or `UnusableReport`.

        One is `skipped` where it is sure to be, as by a mark. Otherwise it is `passed`, or its file is `broken`.
        """
        return self.read(listing, "", tree, checkout)

    def hides_rows(self, path: str, tree: Tree) -> bool:
        """Whether a test in this file may report rows that are not listed, and that other code could make fewer."""
        return False

    def fixed_tests(self, path: str, tree: Tree) -> frozenset[str] | None:
        """For a runner that lists nothing: the names of all the tests that a file can report, by its source.

        None unless it is sure that no code under test could add to them, or to their rows.
        """
        return None

    def users_of(self, path: str, old: Tree, new: Tree) -> Iterable[str] | None:
        """The files whose tests are given something of a changed file on the tests' side, which may be among them.

        None if that could be any test, as with config, a helper or data.
        """
        if not (path.endswith(self.suffixes) and self._is_only_tests(path, old, new)):
            return None
        importers = self._importers(path, self._other_tests(path, new), new) if self.is_test(path) else ()
        return (path, *importers)

    def neighbours(self, files: Collection[str], old: Tree, new: Tree) -> Iterable[str]:
        """The other files whose tests its shims cannot run out of the reach of these."""
        return ()

    @abstractmethod
    def canary(self, like: TestResult, token: str, tree: Tree) -> Canary | None:
        """A test that must fail, written like one that ran, and in its file. None if that file cannot take one.

        The token is lower-case letters and digits, and is in the `name` of the canary's result.
        """

    def declared(self, path: str, tree: Tree) -> tuple[SourceTest, ...]:
        """Lists the tests in a file's source, whether or not anything runs them."""
        if not (path.endswith(self.suffixes) and path in tree and (found := list(self._declared(path, tree)))):
            return ()
        ours = self._owns(path) and not is_sample(path.removeprefix(f"{self.gate.cwd}/"))
        runs = ours and not self._is_broken_fixture(path, tree)
        return tuple(replace(test, file=path, expected=test.expected and runs) for test in found)

    def syntax(self, path: str, tree: Tree) -> Node | None:
        """A source file's syntax tree."""
        return self._parse(path, tree.source(path))

    def regions(self, path: str, tree: Tree) -> Regions | None:
        """How to split a file that may hold tests beside code. None for one that cannot."""
        return None

    def imports(self, path: str, tree: Tree) -> frozenset[str]:
        """The files of the tree that the code in this file imports."""
        return frozenset(self._imports(path, tree) if path.endswith(self.suffixes) else ())

    def follow(self, path: str, renames: Mapping[str, str], old: Tree, new: Tree) -> tuple[str, bytes]:
        """Where a test file of the old tree goes, and its content, once its imports follow the renamed modules."""
        return path, old.read(path) or b""

    def require_readable(self, path: str, old: Tree, new: Tree) -> None:
        """Raises `MissingFact` if a changed file has a part that cannot be read, and that part could hide something.

        Other errors hold nothing: valid syntax may be newer than the grammar, and a fixture may be broken on purpose.
        """
        hidden = self._hidden(path, new)
        known = self._hidden(path, old) if hidden else {}
        what = next((what for source, what in hidden.items() if source not in known), None)
        if what and not self._is_broken_fixture(path, new):
            fix = "correct its syntax; if that is valid, write it in an older form or upgrade Bondsmith"
            if self._is_oddly_encoded(new.read(path) or b""):
                fix = "save it as UTF-8"
            if len(new.read(path) or b"") > MAX_SOURCE_BYTES:
                fix = f"split the file into parts of under {MAX_SOURCE_BYTES >> 20} MiB"
            raise MissingFact(f"could not check {path}, which cannot be parsed where it {what}: {fix}")

    def has_tests(self, path: str, tree: Tree) -> bool:
        """Whether a file has a test that this Gate should report, or a part that cannot be read and may have one."""
        if any(each.expected for each in self.declared(path, tree)):
            return True
        return self._owns(path) and bool(self._hidden(path, tree)) and not self._is_broken_fixture(path, tree)

    def named_like_tests(self, tree: Tree) -> Iterator[str]:
        """Yields code such as ab_test.py, which is outside the test folders, holds no test, and is imported by code."""
        sources, ambiguous = tree.under(self.gate.cwd, self.suffixes), re.compile(self.ambiguous_names)
        for path in sources:
            named = ambiguous.fullmatch(path.rpartition("/")[2]) and not in_test_folder(path)
            if named and (self.tests_in_code or not re.search(self.test_sign, tree.source(path))):
                code = (each for each in sources if not self.is_test(each))
                if self._is_imported(path, code, tree):
                    yield path

    def is_imported(self, path: str, tree: Tree) -> bool:
        return self._is_imported(path, set(tree.under(".", self.suffixes)) - {path}, tree)

    def is_test(self, path: str) -> bool:
        return matches(self.tests.paths, path)

    # What a runner defines, beside the methods above.

    def _prepare(self, script: Script) -> None:
        """Adds to the script what makes the runner report."""
        return

    @abstractmethod
    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]: ...

    def _parse(self, path: str, source: bytes) -> Node | None:
        return parse(self.grammar, source) if self.grammar else None

    def _declared(self, path: str, tree: Tree) -> Iterable[SourceTest]:
        return ()

    def _is_only_tests(self, path: str, old: Tree, new: Tree) -> bool:
        """Whether a changed source file is there for the tests that it holds, and the runner loads it for no other."""
        trees = (old,) if path in old and self.is_test(path) else (old, new)  # a helper stays one, test or no test
        return not matches(self.config_paths, path) and any(self.declared(path, tree) for tree in trees)

    def _imports(self, path: str, tree: Tree) -> Iterable[str]:
        return ()

    def _may_import(self, lines: str, path: str, tree: Tree) -> Iterable[str]:
        """The files that some lines of a file name, judged by their words because they do not parse."""
        return ()

    def _is_oddly_encoded(self, source: bytes) -> bool:
        """Whether the language reads other words in these bytes than a parser of UTF-8 does."""
        return source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))

    def _test_sign(self, tree: Tree) -> bytes:
        return self.test_sign

    # What all runners share.

    def _hidden(self, path: str, tree: Tree) -> dict[bytes, str]:
        """Maps each unreadable part of a file that could change a verdict to words for why."""
        if not path.endswith(self.suffixes):
            tables = None if self.is_test(path) else self.regions(path, tree)
            if isinstance(tables, Tables) and tables.hides_keys(tree.read(path)):
                return {tree.read(path) or b"": f"may hold settings of {self.name}"}
            return {}
        source, found = tree.read(path) or b"", dict[bytes, str]()
        if self._is_oddly_encoded(source):
            return {source: "may hold a test or an import, as its encoding is not read"}
        if not (spans := self._errors(path, tree)):
            return {}
        if self.is_test(path) or self.regions(path, tree):
            for sign in re.finditer(self._test_sign(tree), source):
                if span := next((each for each in spans if each[0] < sign.end() and sign.start() < each[1]), None):
                    line = source.count(b"\n", 0, sign.start()) + 1
                    found.setdefault(source[slice(*span)], f"may hold a test, at line {line}")
        if not self.is_test(path):
            named = set(self._may_import(_lines(source, spans).decode(errors="replace"), path, tree))
            for file in filter(self.is_test, sorted(named - self.imports(path, tree))):
                found[file.encode(errors="replace")] = f"may import the test file {file}"
        return found

    def _errors(self, path: str, tree: Tree) -> list[tuple[int, int]]:
        if len(source := tree.read(path) or b"") > MAX_SOURCE_BYTES:
            return [(0, len(source))]
        return errors(root) if (root := self._parse(path, source)) else []

    def _is_broken_fixture(self, path: str, tree: Tree) -> bool:
        """Whether a file that does not parse is data or a template, which no source imports."""
        if not path.endswith(self.suffixes):
            return is_data(path) or bool(_PLACEHOLDER.search(tree.source(path)))
        spans = self._errors(path, tree)
        inert = spans and (is_data(path) or _PLACEHOLDER.search(_lines(tree.source(path), spans)))
        return bool(inert) and not self.is_imported(path, tree)

    def _owns(self, path: str) -> bool:
        """Whether a file is in the Gate's folder, and not in that of another test Gate further down."""
        return within(path, self.gate.cwd) and not any(within(path, folder) for folder in self._inner_folders)

    @cached_property
    def _inner_folders(self) -> list[str]:
        folders = (gate.cwd for name, gate in self.config.gates.items() if self.config.has_report(name))
        return [folder for folder in folders if folder != self.gate.cwd and within(folder, self.gate.cwd)]

    def _used_elsewhere(self, word: str, path: str, tree: Tree) -> bool:
        """Whether another test file has this word, as it would if it imported or extended what is so named."""
        pattern = re.compile(rb"\b%s\b" % re.escape(word.encode(errors="replace")))
        return any(pattern.search(tree.source(each)) for each in self._other_tests(path, tree))

    def _is_shared(self, path: str, tree: Tree) -> bool:
        """Whether another test file imports this one, and so may be what runs its tests."""
        return self._is_imported(path, self._other_tests(path, tree), tree)

    def _is_imported(self, path: str, by: Iterable[str], tree: Tree) -> bool:
        return any(self._importers(path, by, tree))

    def _importers(self, path: str, among: Iterable[str], tree: Tree) -> Iterator[str]:
        """Yields those of some files that import this one. Only those that have its name in them are parsed."""
        stem = re.sub(r"/(index|__init__)\.\w+$", "", path).rpartition("/")[2].partition(".")[0]
        name = stem.encode(errors="replace")
        return (each for each in among if name in tree.source(each) and path in self.imports(each, tree))

    def _other_tests(self, path: str, tree: Tree) -> Iterator[str]:
        return (each for each in tree.under(self.gate.cwd, self.suffixes) if each != path and self.is_test(each))


def _lines(source: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    """The whole lines that some byte ranges touch."""
    ends = {(source.rfind(b"\n", 0, start) + 1, source.find(b"\n", end) + 1 or len(source)) for start, end in spans}
    return b"".join(source[start:end] for start, end in sorted(ends))


def _portable(result: TestResult, checkout: str) -> TestResult:
    """Makes a result the same in whichever checkout it ran."""
    if not checkout or not (checkout in result.name or checkout in result.row or checkout in result.output):
        return result
    name, row, output = (text.replace(checkout, ".") for text in (result.name, result.row, result.output))
    return result.but(name=name, row=row, output=output)
