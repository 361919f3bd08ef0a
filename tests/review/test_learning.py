import json
from datetime import UTC, datetime

import pytest

from bondsmith.review.history import History, PastReview
from bondsmith.review.learning import Applied, Learned, Learning
from bondsmith.review.rules import parse_rules
from tests.support.reviews import answered, finding, rule, scope_of, verdict_on

SCOPE = scope_of(task=None)


def decided(feature, decision="accept", by="user", together=1, **kind):
    findings = [finding(f"f{n}", **kind) for n in range(together)]
    ids = [each["id"] for each in findings]
    unit = {"id": "t1/u1", "findings": ids, "decision": decision, "by": by, "rule": None, "reason": ""}
    place = {"feature": feature, "task": "t1", "repo": "shop", "origin": "/repos/shop"}
    return list(
        PastReview(**place, time=datetime(2026, 1, 1, tzinfo=UTC), findings=findings, units=[unit]).past("shop")
    )


def thrice(decision="accept", **how):
    return [each for feature in "abc" for each in decided(feature + str(how), decision, **how)]


def documents_of(past, *lessons, rules=(), settled=(), known=None):
    history = History(past=past, rules={"shop": parse_rules(json.dumps(rules))}, known=known or {}, settled=settled)
    return {"history.json": history.written, "lessons.json": json.dumps({"lessons": lessons})}


def lesson(past, **more):
    return {"id": "names", "title": "Name things", "text": "In full.", "evidence": [each.ref for each in past], **more}


def questions(documents, scope=SCOPE):
    return verdict_on("candidates_decided", documents, scope).questions


def test_three_like_decisions_are_offered_as_a_rule_with_the_drivers_count():
    documents = documents_of(thrice("reject", together=2))
    assert verdict_on("candidates_decided", documents, SCOPE).waits
    (question,) = questions(documents)
    assert question.id == "rule/reject-low-style"
    assert question.summary.endswith("(6 Findings in 3 Features, 3 rejected by the user)")


@pytest.mark.parametrize(
    ("past", "rules", "refused"),
    [
        (thrice()[:2], [], None),
        (decided("a", together=3), [], None),
        (thrice(by="rule"), [], None),
        (thrice() + decided("d", "reject"), [], "contradicts 1 of 4 past decisions"),
        (thrice(type="security"), [], "crosses the floor"),
        (thrice(severity="high"), [], "crosses the floor"),
        (thrice(), [rule("ask-low", "ask", severity="low")], "shadowed by the earlier rule ask-low"),
        (thrice(), [rule("in-shop", "reject", file="shop/**")], "shadowed by the earlier rule in-shop"),
    ],
)
def test_what_does_not_become_a_rule(past, rules, refused):
    documents = documents_of(past, rules=rules)
    assert questions(documents) == ()
    assert (refused or "Feature") in (found := verdict_on("valid_history", documents, SCOPE).found)
    assert ("refused" in found) == bool(refused)


def test_a_rule_for_other_files_neither_shadows_nor_lends_its_id():
    documents = documents_of(thrice(), rules=[rule("accept-low-style", "accept", file="api/**")])
    assert [each.id for each in questions(documents)] == ["rule/accept-low-style-2"]


@pytest.mark.parametrize(
    ("edit", "refused"),
    [
        ("Always worth it.", None),
        ('{"when": {"severity": "low", "type": ["style", "test"]}}', None),
        ('{"when": {"severity": "low"}}', "crosses the floor"),
        ('{"when": {"severity": "low", "type": ["style", "docs"]}}', "contradicts 1 of 4"),
        ('{"then": "reject"}', "contradicts 3 of 3"),
        ('{"when": {"severity": "low", "type": "bug"}}', "shadowed by the earlier rule bugs"),
        ('{"id": "bugs"}', "already has a rule bugs"),
        ('{"then": "acept"}', "did you mean 'accept'"),
        ("{oops", "is not JSON"),
    ],
)
def test_an_edited_rule_is_checked_again(edit, refused):
    documents = documents_of(thrice() + decided("d", "reject", type="docs"), rules=[rule("bugs", "ask", type="bug")])
    scope = answered(SCOPE, questions(documents)[0], "edit", edit)
    verdict = verdict_on("candidates_decided", documents, scope)
    assert (verdict.holds, verdict.waits) == (not refused, bool(refused))
    assert (refused or "a Triage rule") in verdict.questions[0].summary
    assert (verdict.questions[0].digest == scope.decisions["rule/accept-low-style"].digest) == (not refused)
    assert verdict_on("candidates_decided", documents, answered(scope, verdict.questions[0], "accept")).holds


@pytest.mark.parametrize(
    ("change", "holds", "found"),
    [
        ({}, True, "1 lesson"),
        ({"evidence": ["made-up"]}, False, "names cites made-up"),
        ({"evidence": []}, False, "lessons[0].evidence"),
        ({"id": "../../config"}, False, "is no name"),
        ({"title": "Two\nlines\0"}, False, "lessons[0].title"),
        ({"text": "x" * 2001}, False, "lessons[0].text"),
    ],
)
def test_valid_lessons(change, holds, found):
    past = decided("a")
    verdict = verdict_on("valid_lessons", documents_of(past, lesson(past) | change), SCOPE)
    assert (verdict.holds, found in verdict.found) == (holds, True)


def test_a_lessons_evidence_is_counted_and_not_believed():
    past = decided("a")
    (question,) = questions(documents_of(past, lesson(past * 5, count=40)))
    assert question.summary == "a lesson: Name things (1 Finding in 1 Feature, 1 accepted by the user)"


def test_has_history():
    assert verdict_on("has_history", documents_of(decided("a")), SCOPE).holds
    assert verdict_on("has_history", documents_of([]), SCOPE).found == "0 Findings in 0 Features"


def test_a_rejected_candidate_is_not_offered_again_in_other_words():
    past, later = thrice(), decided("d")
    documents = documents_of(past, lesson(past))
    scope = SCOPE
    for question in questions(documents):
        scope = answered(scope, question, "reject")
    settled = Learning(documents, scope).settled("reject")
    offers = [
        lesson(past[:2], id="reworded", title="Other", text="Other words."),
        lesson(later, id="same-title", title="name  THINGS!", text="More words."),
        lesson(later, id="known", title="Known", text="Stored."),
        lesson(past + later, id="new", title="New", text="New evidence."),
    ]
    again = documents_of(past + later, *offers, settled=settled, known={"known": "Known"})
    assert [each.id for each in questions(again)] == ["lesson/new"]


@pytest.mark.parametrize(
    ("entries", "proposed", "found"),
    [
        ({"names": "# Name things\n\nMy words."}, True, "1 lesson stored, 1 rule proposed"),
        ({"names": "# Name things\n\nIn full."}, True, "lesson/names is not stored"),
        ({"names": "My words."}, False, "rule/accept-low-style is not proposed"),
    ],
)
def test_lessons_applied(entries, proposed, found):
    documents = documents_of(thrice(), lesson(thrice()))
    of_rule, of_lesson = questions(documents)
    scope = answered(answered(SCOPE, of_rule, "accept"), of_lesson, "edit", "My words.")
    rules = {"shop": (Learning(documents, scope).rule_candidates[0].rule,)} if proposed else {}
    verdict = verdict_on("lessons_applied", documents, scope, {Applied(): Learned(entries, rules, ())})
    assert (verdict.holds, verdict.found) == (found[0].isdigit(), found)
