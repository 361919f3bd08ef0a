"""The verbs about tests that are withheld from the implementer."""

from collections.abc import Iterator, Sequence

from bondsmith.base.text import counted, named, storable
from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.results import TestResult, failures, function_of, id_of, passes, unloaded, within
from bondsmith.facts.runs import GateRun
from bondsmith.facts.scope import WithheldTests
from bondsmith.facts.withheld import WithheldFiles
from bondsmith.verbs.details import Problem
from bondsmith.verbs.gate_verb import NO_REPORTS, GateVerb
from bondsmith.verbs.rules.evidence import failing_tests, noted, outputs
from bondsmith.verbs.rules.gate_runs import FAILING, PASSING, no_results
from bondsmith.verbs.verb import Verb, unless_faults
from bondsmith.verbs.verdict import Verdict, combine

_MEND = "Name it and write it as the repo's other tests are, and let nothing skip it."


class WithheldTestsPass(GateVerb):
    """Each test that was withheld from the implementer runs and passes, and none fails that was revealed before.

    The Driver commits the withheld tests once the Step's other Postconditions hold, and judges them all on that commit.
    With none, it holds and says so.
    """

    name = "withheld_tests_pass"

    @property
    def _unseen(self) -> WithheldTests | None:
        return withheld if (withheld := self.commits.withheld) and not withheld.seen else None

    @property
    def _revealed(self) -> tuple[str, ...]:
        withheld = self.commits.withheld
        return (*self.commits.revealed, *(withheld.files if withheld and withheld.seen else ()))

    def needs(self) -> Needs:
        gates = self.test_gates if self._unseen or self._revealed else ()
        return [GateRun(self.repo_name, gate, self.commits.head) for gate in gates]

    def judge(self, facts: Facts) -> Verdict:
        return self._judged(facts).but(required="every withheld test passes")

    def _judged(self, facts: Facts) -> Verdict:
        unseen, revealed = self._unseen, self._revealed
        if not (unseen or revealed):
            return PASSING.but(found="none were withheld")
        if not self.test_gates:
            return NO_REPORTS
        results = [facts[GateRun(self.repo_name, gate, self.commits.head)] for gate in self.test_gates]
        runs = tuple(self.cite("head", result) for result in results)
        files, failed = (*(unseen.files if unseen else ()), *revealed), {}
        for result in results:
            broken = [test for test in unloaded(result.tests) if any(within(file, test.file) for file in files)]
            if result.tests is None or result.ending != "exited":
                failed[result.gate] = no_results(result)
            elif failing := [*broken, *(test for test in failures(result.tests) if test.name and test.file in files)]:
                found, problems = f"these fail: {named(map(id_of, failing))}", tuple(failing_tests(failing))
                failed[result.gate] = FAILING.but(found=found, evidence=outputs(failing), problems=problems)
        if failed:
            return combine({gate: each.about(self.repo_name, gate) for gate, each in failed.items()}).but(runs=runs)
        earlier = f"{counted(len(revealed), 'file')} of them revealed earlier"
        if not unseen:
            return PASSING.but(found=f"none are still withheld, with {earlier}", runs=runs)
        own = [test for result in results for test in result.tests or () if test.file in unseen.files]
        if problems := tuple(_not_run(unseen, own)):
            found = named(f"{each.subject} {each.what}" for each in problems)
            return FAILING.but(found=found, problems=problems, fault="tests", runs=runs)
        (note,) = noted("withheld", map(function_of, passes(own)))
        found = f"{counted(note.count, 'withheld test')} passed" + (f", with {earlier}" if revealed else "")
        return PASSING.but(found=found, notes=(note,), runs=runs)


def _not_run(withheld: WithheldTests, results: Sequence[TestResult]) -> Iterator[Problem]:
    """A test that one Gate skips and another passes has run."""
    passed, reported = set(map(id_of, passes(results))), {test.file for test in results}
    for function in dict.fromkeys(function_of(test) for test in results if id_of(test) not in passed):
        yield Problem("other", "was withheld, and is skipped", storable(function), advice=_MEND)
    for file in withheld.tests or (() if reported else withheld.data):
        if file not in reported:
            yield Problem("other", "was withheld, and no runner reports a test of it", storable(file), advice=_MEND)


class WithheldOnlyAdds(Verb):
    """Each withheld file is a new test file, or data for one, that is in no git object and acts on no other test.

    The Driver checks this after every Step that `withholds`, so a Flow need not name it.
    """

    name = "withheld_only_adds"

    @property
    def left(self) -> WithheldFiles:
        return WithheldFiles(self.repo_name, self.commits.head)

    def needs(self) -> Needs:
        return (self.left,)

    def judge(self, facts: Facts) -> Verdict:
        faults = [f"in $BONDSMITH_WITHHELD, {each}" for each in facts[self.left].refused]
        return unless_faults(faults, "only new test files withheld", "only new test files")


class SomeWithheld(Verb):
    """A test file is withheld, in one of the repos.

    After withheld tests were revealed, the Driver checks this of one attempt, so that the tester is asked twice.
    """

    name = "some_withheld"

    @classmethod
    def each_repo(cls, args: tuple[str, ...]) -> bool:
        return False

    def needs(self) -> list[WithheldFiles]:
        return [WithheldFiles(repo, commits.head) for repo, commits in self.scope.commits.items()]

    def judge(self, facts: Facts) -> Verdict:
        left = [facts[need] for need in self.needs()]
        count = sum(len(each.tests) + len(each.data) + len(each.refused) for each in left)
        found = counted(count, "file") if count else "$BONDSMITH_WITHHELD has no new test file"
        return Verdict(holds=bool(count), required="a withheld test file, with inputs that no commit has", found=found)
