"""The verb about what a merge of the base branch keeps of the Feature's own work."""

from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.results import function_of
from bondsmith.facts.runs import BaselineRun
from bondsmith.verbs.rules.regressions import Matching, Regression
from bondsmith.verbs.verb import Param
from bondsmith.verbs.vocabulary.four_way import KeptTests


class OwnTestsKept(KeptTests):
    """No test that the first commit has, and the second lacks, is gone, deselected or newly skipped.

    In a Flow that has `tests_kept`, the Driver checks this on each merge of the base branch, for the tests that the
    Feature added. The base branch may change its own.
    """

    name = "own_tests_kept"
    of_any_change = ""
    params = (Param.COMMIT, Param.COMMIT)
    optional = 0
    required = "every test that the Feature added kept"

    def _before_feature(self, gate: str) -> BaselineRun:
        return BaselineRun(self.repo_name, gate, self.commits.named(self.args[1]))

    def needs(self) -> Needs:
        return [*super().needs(), *map(self._before_feature, self.test_gates)]

    def not_kept(self, gate: str, matching: Matching, facts: Facts) -> list[Regression]:
        inherited = set(map(function_of, facts[self._before_feature(gate)].tests))
        own = set(map(function_of, self.baseline(gate, facts).tests)) - inherited
        return [each for each in super().not_kept(gate, matching, facts) if each.function in own]
