"""`go test`."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from bondsmith.facts.results import TestResult
from bondsmith.runners.languages import go
from bondsmith.runners.languages.go_packages import TEST, Packages
from bondsmith.runners.languages.go_runner import GoRunner
from bondsmith.runners.own_commands.options import go_test
from bondsmith.runners.proposal import Proposal, RepoFiles
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.reports.go_events import read_events
from bondsmith.runners.reports.junit import is_xml, read_junit
from bondsmith.runners.script import Script
from bondsmith.runners.selection import NO_TEST
from bondsmith.runners.tree import Tree, folder_of, join


class GoTest(GoRunner):
    name = "go"
    command = r"(\bgo|\$\(GO\))( -C[ =]\S+)? test\b|\bgotestsum\b"
    narrows = True

    @classmethod
    def detect(cls, repo: RepoFiles) -> Iterator[Proposal]:
        return (replace(each, run=go_test(each.cwd, repo.tree)) for each in cls._for_each_module(repo, "go test ./..."))

    def _folders(self) -> list[str]:
        moves = re.findall(r" -C[ =]['\"]?([^\s'\"]+)", self.gate.run)
        return [self.gate.cwd, *(join(self.gate.cwd, folder) for folder in moves)]

    def _prepare(self, script: Script) -> None:
        script.write_canaries()
        script.intercept("go")
        if (apart := script.selection.apart) is not None:
            script.write("apart", "some" if apart else "")
        if script.selection.files is not None and (groups := _groups(script.selection.files, script.tree)) is not None:
            script.write("groups", "".join(f"{group}\n" for group in groups))
            script.carry("go_part.sh")
        if self.gate.writes_report:  # for a go that is not started through the shim
            script.add('export GOFLAGS="$GOFLAGS -count=1${BONDSMITH_ONLY:+ -run=$BONDSMITH_ONLY}"')

    def _results(self, report: bytes, tree: Tree) -> Iterable[TestResult]:
        cases = map(_from_junit, read_junit(report)) if is_xml(report) else read_events(report)
        return self._matched(cases, tree)


@dataclass
class _Group:
    """Packages that one `go test` can run, since no name is wanted in one of them and unwanted in another."""

    wanted: set[str]
    unwanted: set[str]
    packages: list[str]

    def __str__(self) -> str:
        """The patterns to run by and to skip by, and the packages. With no test unwanted, the patterns are `-`."""
        patterns = (f"^({'|'.join(sorted(names)) or NO_TEST})$" for names in (self.wanted, self.unwanted))
        return " ".join([*(patterns if self.unwanted else "--"), *self.packages])


def _groups(files: Collection[str], tree: Tree) -> list[_Group] | None:
    """A package is built even if its files are gone, since others may miss them. None if one has no plain name."""
    packages, whole, parts = Packages(tree), _Group(set(), set(), []), list[_Group]()
    for folder in sorted({folder_of(path) for path in files if path.endswith(TEST)}):
        if not (test_files := packages.test_files(folder)):
            continue
        name = packages.modules.package(folder)
        if not name or packages.modules.folder(name) != folder or not re.fullmatch(r"[\w.~+/-]+", name):
            return None
        wanted, unwanted = set[str](), set[str]()
        if not all(path in files for path in test_files):
            for path in test_files:
                if not (source := tree.source(path)) or (path in files and not packages.is_readable(path)):
                    return None
                (wanted if path in files else unwanted).update(go.run_names(source))
            unwanted -= wanted
        if not unwanted:
            whole.packages.append(name)
            continue
        fitting = (each for each in parts if wanted.isdisjoint(each.unwanted) and unwanted.isdisjoint(each.wanted))
        if group := next(fitting, None):
            group.wanted |= wanted
            group.unwanted |= unwanted
            group.packages.append(name)
        else:
            parts.append(_Group(wanted, unwanted, [name]))
    return [each for each in (whole, *parts) if each.packages]


def _from_junit(case: Case) -> Case:
    """Splits off the row. gotestsum and go-junit-report make up a test for a package that did not build."""
    if re.fullmatch(r"TestMain|\[\w+ failed\]", case.titles[-1]):
        return replace(case, titles=(), outcome="broken", group=case.group or case.titles[0])
    return replace(case, titles=tuple(case.titles[-1].split("/", 1)))


RUNNER = GoTest
