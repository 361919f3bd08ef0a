import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.base.errors import BadInput
from bondsmith.facts.needs import ChangedFiles, Documents, Facts, MissingFact
from bondsmith.features.own_triage import only_triages
from bondsmith.flow.schema import Step
from bondsmith.review.findings import read_findings, rename_clashes
from bondsmith.review.rules import parse_rules, write_rules
from bondsmith.review.triage import Triage
from bondsmith.verbs.conditions import judge_or_raise
from tests.support.reviews import answered, finding, report, rule, scope_of, unit, units, verdict_on

RULES = [
    rule("ask-about-api", "ask", file="api/**"),
    rule("low-style", "accept", severity=["low"], type=["style"]),
    rule("no-docs", "reject", type=["docs"]),
    rule("the-rest", "accept"),
]
SCOPE = scope_of(RULES)


@pytest.mark.parametrize(
    ("text", "holds", "found"),
    [
        (report(), True, "0 Findings"),
        (report(finding(type=" Security ", severity="HIGH", confidence=0.9, id=7)), True, "1 Finding"),
        (report(finding(type="vulnerability")), False, "findings[0].type"),
        (report(finding(severity="moderate")), False, "findings[0].severity"),
        (report(finding(type="ѕecurity")), False, "findings[0].type"),
        (report(finding(problem=" ")), False, "findings[0].problem"),
        (report(finding(id="")), False, "findings[0].id"),
        (report(finding(), finding()), False, "'f1' is used twice"),
        (report(*(finding(f"f{n}") for n in range(1001))), False, "findings"),
        ('{"findings": [{"id": "f1", "type": "security", "type": "style"}]}', False, "appears twice"),
        ("{}", False, "findings: is missing"),
        ("Looks good to me.", False, "is not JSON"),
        (None, False, "was not written"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_valid_report(text, holds, found):
    verdict = verdict_on("valid_report: review.json", {"review.json": text} if text else {}, SCOPE)
    assert (verdict.holds, found in verdict.found) == (holds, True), verdict


def test_the_later_reviewer_is_renamed_to_an_id_that_nobody_uses():
    documents = {
        "review-b.json": report(finding("f1", note="kept"), finding("f2"), finding("f1-2")),
        "review-a.json": report(finding("f1")),
        "review-c.json": "broken",
        "other.json": report(finding("f1")),
    }
    changed = rename_clashes(documents)
    assert list(changed) == ["review-b.json"]
    renamed = json.loads(changed["review-b.json"])["findings"]
    assert [each["id"] for each in renamed] == ["f1-3", "f2", "f1-2"]
    assert renamed[0]["note"] == "kept"
    assert rename_clashes(documents | changed) == {}


@given(st.lists(st.sets(st.sampled_from(["f1", "f2", "f1-2", "f1-3", "f1-2-2", "x" * 100])), max_size=5))
def test_renaming_loses_no_finding_and_leaves_no_clash(ids):
    documents = {f"review-{n}.json": report(*map(finding, sorted(each))) for n, each in enumerate(ids)}
    assert len({each.id for each in read_findings(documents)}) == sum(map(len, ids))


@pytest.mark.parametrize(
    ("grouping", "found"),
    [
        (units(unit("u1", "f1 f2")), None),
        (units(unit("u1", "f1"), unit("u2", "f2")), None),
        (units(unit("u1", "f1")), "f2 is in no unit"),
        (units(), "f1 is in no unit (and 1 more)"),
        (units(unit("u1", "f1 f2"), unit("u2", "f2")), "f2 is listed 2 times"),
        (units(unit("u1", "f1 f2 f9")), "f9 is in no report"),
        (units(unit("u1", "f1"), unit("u1", "f2")), "'u1' is used twice"),
        (units(unit("u1", "f1 f2"), unit("u2", "")), "units[1].findings"),
        (None, "units.json: was not written"),
    ],
)
def test_findings_grouped(grouping, found):
    documents = {"review-a.json": report(finding("f1")), "review-b.json": report(finding("f2"))}
    verdict = verdict_on("findings_grouped", documents | ({"units.json": grouping} if grouping else {}), SCOPE)
    assert verdict.holds == (found is None)
    assert (found or "2 Findings") in verdict.found


@pytest.mark.parametrize(
    ("findings", "decision", "by", "why"),
    [
        ([finding()], "accept", "low-style", None),
        ([finding(type=" STYLE", severity="Low ")], " Accept", "low-style", None),
        ([finding(), finding("f2")], "accept", "low-style", None),
        ([finding(type="docs", severity="medium")], "reject", "no-docs", None),
        ([finding(file="api/v1/cart.py")], "ask", "ask-about-api", None),
        ([finding(file="./api/v1/cart.py")], "ask", "ask-about-api", None),
        ([finding(type="security")], "ask", None, None),
        ([finding(type="security", file="api/cart.py")], "ask", None, None),
        ([finding(), finding("f2", type="docs")], "ask", None, None),
        ([finding()], "accept", "the-rest", "first match"),
        ([finding()], "reject", "low-style", "first match"),
        ([finding()], "ask", None, "first match"),
        ([finding()], "accept", None, "first match"),
        ([finding(), finding("f2", type="docs")], "accept", "the-rest", "first match"),
        ([finding()], "accept", "made-up", "the repo has no rule made-up"),
        ([finding(type="security")], "accept", "the-rest", "no rule decides"),
        ([finding(severity="high")], "ask", "the-rest", "no rule decides"),
        ([finding(), finding("f2", severity="critical")], "accept", "low-style", "no rule decides"),
    ],
)
def test_decisions_derived(findings, decision, by, why):
    grouping = units(unit("u1", " ".join(each["id"] for each in findings), decision, by))
    verdict = verdict_on("decisions_derived", {"review.json": report(*findings), "units.json": grouping}, SCOPE)
    assert verdict.holds == (why is None)
    assert (why or "1 decision as derived") in verdict.found


TWO_UNITS = {
    "review.json": report(finding("f1", type="docs"), finding("f2", type="security")),
    "units.json": units(unit("u1", "f1", "reject", "no-docs"), unit("u2", "f2")),
}


def test_the_step_waits_for_what_no_rule_may_decide():
    verdict = verdict_on("units_decided", TWO_UNITS, SCOPE)
    assert verdict.waits
    assert [(each.id, each.open) for each in verdict.questions] == [("t1/u1", False), ("t1/u2", True)]
    assert verdict.questions[1].summary == "low security in shop/cart.py: About f2."


@pytest.mark.parametrize(
    ("answers", "accepted"),
    [((None, "reject"), 0), ((None, "accept"), 1), ((None, "edit"), 1), (("accept", "reject"), 1)],
)
def test_the_user_decides_and_overrules(answers, accepted):
    scope = SCOPE
    for question, answer in zip(verdict_on("units_decided", TWO_UNITS, SCOPE).questions, answers, strict=True):
        scope = answered(scope, question, answer) if answer else scope
    assert verdict_on("units_decided", TWO_UNITS, scope).holds
    verdict = verdict_on("has_accepted", TWO_UNITS, scope)
    assert (verdict.holds, verdict.found[0]) == (bool(accepted), str(accepted))


def test_a_decision_does_not_answer_other_findings_under_the_same_id():
    scope = answered(SCOPE, verdict_on("units_decided", TWO_UNITS, SCOPE).questions[1], "reject")
    other = report(finding("f1", type="docs"), finding("f2", type="security", problem="Another."))
    assert verdict_on("units_decided", TWO_UNITS | {"review.json": other}, scope).waits


def test_a_finding_that_was_dropped_after_triage_is_not_decided():
    verdict = verdict_on("units_decided", TWO_UNITS | {"units.json": units(unit("u1", "f1"))}, SCOPE)
    assert (verdict.holds, verdict.waits) == (False, False)


def test_with_no_findings_there_is_nothing_to_do_whatever_units_are_left_over():
    documents = TWO_UNITS | {"review.json": report()}
    assert verdict_on("has_findings", TWO_UNITS, SCOPE).holds
    assert verdict_on("has_findings", documents, SCOPE).found == "0 Findings"
    assert verdict_on("has_accepted", documents, SCOPE).found == "0 accepted units"


def test_a_broken_report_holds_a_step_and_does_not_skip_it():
    facts = Facts({Documents("review*.json"): {"review.json": "{"}, Documents("units.json"): {}})
    with pytest.raises(MissingFact, match=r"review\.json"):
        judge_or_raise("has_findings", SCOPE, facts)


@pytest.mark.parametrize("changed", [(), ("shop/cart.py",)])
def test_files_changed(changed):
    facts = {ChangedFiles("shop", "b" * 40, "b" * 40): changed}
    assert verdict_on("files_changed", {}, SCOPE, facts).holds == bool(changed)


TYPES = ["bug", "security", "performance", "design", "style", "test", "docs"]
SEVERITIES = ["low", "medium", "high", "critical"]


@st.composite
def spelt(draw, words):
    letters = [draw(st.sampled_from([letter, letter.upper()])) for letter in draw(st.sampled_from(words))]
    spaces = st.sampled_from(["", " ", "\t", "\u00a0", "\n"])
    return draw(spaces) + "".join(letters) + draw(spaces)


WHENS = st.fixed_dictionaries(
    {},
    optional={
        "type": st.lists(spelt(TYPES), min_size=1, max_size=3),
        "severity": st.lists(spelt(SEVERITIES), min_size=1, max_size=3),
        "file": st.sampled_from(["**", "shop/*", "api/**"]),
    },
)


@given(
    st.lists(st.tuples(spelt(["accept", "reject", "ask"]), WHENS), max_size=4),
    st.lists(st.tuples(spelt(TYPES), spelt(SEVERITIES), st.integers(0, 3)), min_size=1, max_size=6),
)
def test_no_rules_grouping_or_spelling_let_a_rule_decide_past_the_floor(whens, kinds):
    rules = [*(rule(f"r{n}", then, **when) for n, (then, when) in enumerate(whens)), rule("all", "reject")]
    scope = scope_of(rules)
    findings = [finding(f"f{n}", type, severity) for n, (type, severity, _) in enumerate(kinds)]
    groups = {
        f"u{group}": [f for f, kind in zip(findings, kinds, strict=True) if kind[2] == group] for *_, group in kinds
    }
    claims = [("ask", None), *((each["then"], each["id"]) for each in rules), ("accept", None), ("reject", None)]
    grouping = [
        unit(name, " ".join(each["id"] for each in members), "reject", "all") for name, members in groups.items()
    ]
    documents = {"review.json": report(*findings), "units.json": units(*grouping)}
    questions = verdict_on("units_decided", documents, scope).questions
    for written, members, question in zip(grouping, groups.values(), questions, strict=True):
        alone = [documents | {"units.json": units(written | {"decision": then, "rule": by})} for then, by in claims]
        holding = [verdict_on("decisions_derived", each, scope).holds for each in alone]
        assert sum(holding) == 1
        words = " ".join(f"{each['type']} {each['severity']}" for each in members).lower().split()
        if {"security", "high", "critical"} & set(words):
            assert question.open
            assert holding[0]
        elif len(members) == 1:
            assert not holding[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ('{"rules": []}', "put the rules in square brackets"),
        ("[{},]", "trailing comma"),
        (json.dumps([rule("a", "acept")]), "did you mean 'accept'"),
        (json.dumps([rule("a", "ask", severty=["low"])]), "did you mean 'severity'"),
        (json.dumps([rule("a", "ask", type=["styel"])]), "did you mean 'style'"),
        (json.dumps([rule("a", "ask", type=[])]), "leave the key out"),
        (json.dumps([rule("a", "ask", file=["!"])]), "[0].when.file"),
        (json.dumps([rule("a", "ask"), rule("a", "accept")]), "give each rule its own id"),
        (json.dumps([{"id": "a", "then": "ask"}]), "[0].when: is missing"),
        (json.dumps([rule(f"r{n}", "ask") for n in range(1001)]), "at most 1000"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_rules_name_the_file_and_the_fix(text, said):
    with pytest.raises(BadInput) as refusal:
        parse_rules(text)
    assert str(refusal.value).startswith(".bondsmith/triage.json")
    assert said in str(refusal.value)


def test_rules_are_written_as_they_are_read():
    rules = parse_rules(json.dumps(RULES))
    assert parse_rules(write_rules(rules)) == rules


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ([finding()], [unit("u1", "f1", "accept", "low-style")]),
        ([finding(type="security")], [unit("u1", "f1")]),
        ([finding(file="api/a.py")], [unit("u1", "f1", "ask", "ask-about-api")]),
        ([finding(each, "bug", "high", problem="Off by one.") for each in "ab"], [unit("u1", "a b")]),
        (
            [finding("a", "docs"), finding("b", "docs")],
            [unit("u1", "a", "reject", "no-docs"), unit("u2", "b", "reject", "no-docs")],
        ),
        ([finding("a"), finding("b", "test")], None),  # as one problem they would be the user's
        ([finding(each, file="api/a.py") for each in "ab"], None),
        ([finding(each, "bug", "high", file=each) for each in "ab"], None),
    ],
)
def test_the_driver_triages_only_where_no_grouping_could_matter(findings, expected):
    documents = {"review.json": report(*findings)}
    text = Triage(documents, SCOPE).evident_units
    assert (json.loads(text)["units"] if text else None) == expected
    for condition in ("findings_grouped", "decisions_derived") if text else ():
        assert verdict_on(condition, documents | {"units.json": text}, SCOPE).holds


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, True),
        ({"post": ["findings_grouped", "no_commit", "non_empty: units.json"]}, True),
        ({"writes": ["units.json", "summary.md"]}, False),
        ({"post": ["findings_grouped", "has_section: units.json,Why"]}, False),
        ({"post": ["non_empty: units.json"]}, False),
        ({"read_only": False}, False),
    ],
)
def test_a_step_of_any_name_keeps_its_worker_if_it_asks_for_more_than_the_units(change, expected):
    step = {"name": "sort", "worker": {"prompt": "p"}, "read_only": True, "writes": ["units.json"]}
    assert only_triages(Step.model_validate(step | {"post": ["findings_grouped"]} | change)) is expected
