import pytest

from bondsmith.facts.needs import Document, Documents, Facts, IsAncestor, Missing, RepoFile, Uncommitted
from bondsmith.facts.scope import Commits, Scope
from bondsmith.verbs.conditions import judge, needs
from tests.support.driver import first_state

COMMITS = Commits(base="b", head="h", start="s", records={"red": "r"})
SCOPE = Scope(
    repos=first_state(repos=("shop", "blog")).plan.repos, commits={"shop": COMMITS}, expected_records=("red",)
)
IDLE = SCOPE.but(commits={"shop": COMMITS.but(start="h")})
CASES = [
    ("sha_recorded", SCOPE, {}, True),
    ("sha_recorded", SCOPE.but(expected_records=("red", "green")), {}, False),
    ("sha_recorded", SCOPE.but(expected_records=()), {}, False),
    ("sha_recorded: green", SCOPE, {}, False),
    ("sha_is_ancestor: red,HEAD", SCOPE, {IsAncestor("shop", "r", "h"): True}, True),
    ("sha_is_ancestor: HEAD,red", SCOPE, {IsAncestor("shop", "h", "r"): False}, False),
    ("sha_is_ancestor: green,HEAD", SCOPE, {}, False),
    ("committed", SCOPE, {Uncommitted("shop", "h"): ()}, True),
    ("committed", SCOPE, {Uncommitted("shop", "h"): ("a.py",)}, False),
    ("committed", IDLE, {Uncommitted("shop", "h"): ()}, False),
    ("no_commit", IDLE, {}, True),
    ("no_commit", SCOPE, {}, False),
    ("non_empty: a.md", SCOPE, {Document("a.md"): "x"}, True),
    ("non_empty: a.md", SCOPE, {Document("a.md"): " \n"}, False),
    ("non_empty: repo:a/b", SCOPE, {RepoFile("shop", "h", "a/b"): b"\xff"}, True),
    ("non_empty: repo:a/b", SCOPE, {RepoFile("shop", "h", "a/b"): b"\xef\xbb\xbf\r\n"}, False),
    ("has_document: *.md", SCOPE, {Documents("*.md"): {"a.md": "", "b.md": "x"}}, True),
    ("has_document: *.md", SCOPE, {Documents("*.md"): {}}, False),
    ("task_kind: behaviour", SCOPE, {}, True),
    ("task_kind: refactor", SCOPE, {}, False),
]


@pytest.mark.parametrize(("condition", "scope", "facts", "holds"), CASES)
def test_verdict(condition, scope, facts, holds):
    assert set(needs([condition], scope)) == set(facts)
    assert judge(condition, scope, Facts(facts)).holds is holds
    for need in facts:
        verdict = judge(condition, scope, Facts(facts | {need: Missing("it is gone")}))
        assert (verdict.holds, verdict.found) == (False, "missing: it is gone")


def test_outside_a_task_a_condition_must_hold_in_every_repo():
    both = SCOPE.but(commits={"shop": COMMITS.but(start="h"), "blog": COMMITS})
    verdict = judge("no_commit", both, Facts({}))
    assert (verdict.holds, verdict.found) == (False, "blog: HEAD at h")
