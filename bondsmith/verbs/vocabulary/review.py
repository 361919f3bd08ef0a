"""Verbs about reviews, and what is learned from them."""

from collections import Counter
from dataclasses import replace
from typing import ClassVar

from bondsmith.base.text import counted
from bondsmith.facts.needs import ChangedFiles, Document, Documents, Facts, Needs
from bondsmith.facts.scope import Question, digest_of
from bondsmith.review.candidates import LESSONS
from bondsmith.review.findings import REPORTS, parse_report
from bondsmith.review.history import HISTORY, tally
from bondsmith.review.learning import Applied, Learning
from bondsmith.review.rules import rule_may_decide
from bondsmith.review.triage import UNITS, Claim, ReviewUnit, Triage
from bondsmith.verbs.verb import FeatureVerb, Param, ParsingVerb, once_answered, unless_faults
from bondsmith.verbs.verdict import Verdict
from bondsmith.verbs.vocabulary.four_way import NewTestsFailOnOldCode


class ValidReport(ParsingVerb):
    """The document is a reviewer's report: each Finding has its own id, a known type and severity, and a problem."""

    name = "valid_report"
    params = (Param.DOCUMENT,)

    def judge_parsed(self, facts: Facts) -> Verdict:
        findings = parse_report(facts[Document(self.args[0])], self.args[0])
        return Verdict(holds=True, required="a valid report", found=counted(len(findings), "Finding"))


class TriageVerb(ParsingVerb):
    def needs(self) -> Needs:
        return (Documents(REPORTS), Documents(UNITS))

    def triage(self, facts: Facts) -> Triage:
        return Triage({**facts[Documents(REPORTS)], **facts[Documents(UNITS)]}, self.scope)


class HasFindings(TriageVerb):
    """The reports, which are the documents named `review*.json`, hold a Finding."""

    name = "has_findings"

    def judge_parsed(self, facts: Facts) -> Verdict:
        number = len(self.triage(facts).findings)
        return Verdict(holds=number > 0, required="a Finding", found=counted(number, "Finding"))


class FindingsGrouped(TriageVerb):
    """Every Finding is in exactly one Review unit of `units.json`, and no unit has a Finding that no report has."""

    name = "findings_grouped"

    def judge_parsed(self, facts: Facts) -> Verdict:
        triage = self.triage(facts)
        grouped = f"{counted(len(triage.findings), 'Finding')} in {counted(len(triage.claims), 'unit')}"
        return unless_faults(triage.faults, "every Finding in one Review unit", grouped)


class DecisionsDerived(TriageVerb):
    """Each unit's decision and rule are those that the Driver derives from the Triage rules that were pinned."""

    name = "decisions_derived"

    def judge_parsed(self, facts: Facts) -> Verdict:
        triage = self.triage(facts)
        known = {rule.id for rule in triage.rules}
        faults = [fault for claim, unit in triage.claims.items() if (fault := _mismatch(claim, unit, known))]
        alike = f"{counted(len(triage.claims), 'decision')} as derived"
        return unless_faults(faults, "the decisions that the Driver derives", alike)


def _mismatch(claim: Claim, unit: ReviewUnit, known: set[str]) -> str | None:
    rule = unit.rule.id if unit.rule else None
    if (claim.decision, claim.rule or None) == (unit.derived, rule):
        return None
    if claim.rule and claim.rule not in known:
        why = f"the repo has no rule {claim.rule}"
    elif not all(rule_may_decide(finding.type, finding.severity) for finding in unit.findings):
        why = "no rule decides a security Finding, or one above medium"
    else:
        why = "a rule decides a unit when it is the first match of each of its Findings"
    said, derived = f"{claim.decision}, rule {claim.rule or 'null'}", f"{unit.derived}, rule {rule or 'null'}"
    return f"{claim.id} says {said}; the Driver derives {derived} ({why})"


class UnitsDecided(TriageVerb):
    """Every Review unit is decided, by a rule or by the user. The Step waits for the user until then."""

    name = "units_decided"

    def judge_parsed(self, facts: Facts) -> Verdict:
        units = self.triage(facts).units
        tally = Counter(f"{unit.outcome}ed by {'the user' if unit.decision else 'a rule'}" for unit in units)
        decided = ", ".join(f"{number} {how}" for how, number in tally.items()) or "no units"
        return once_answered([unit.question for unit in units], "a decision on every Review unit", decided)


class HasAccepted(TriageVerb):
    """A Review unit was accepted, by a rule or by the user."""

    name = "has_accepted"

    def judge_parsed(self, facts: Facts) -> Verdict:
        units = self.triage(facts).accepted
        found, questions = counted(len(units), "accepted unit"), tuple(unit.question for unit in units)
        return Verdict(holds=bool(units), required="an accepted unit", found=found, questions=questions)


class HasAcceptedBug(TriageVerb):
    """An accepted Review unit has a Finding of the type `bug` or `security`, so its fix changes behaviour."""

    name = "has_accepted_bug"

    def judge_parsed(self, facts: Facts) -> Verdict:
        findings = (finding for unit in self.triage(facts).accepted for finding in unit.findings)
        number = sum(finding.type in ("bug", "security") for finding in findings)
        return Verdict(holds=number > 0, required="an accepted bug", found=counted(number, "accepted bug"))


class FixHasRed(NewTestsFailOnOldCode):
    """A test that passes at HEAD fails on the code that the Step began with, unless the user says that none can."""

    name = "fix_has_red"
    params: ClassVar[tuple[Param, ...]] = ()
    optional = 0
    required = "a test that passes now, and fails without the fix"

    @property
    def old(self) -> str:
        return self.commits.start

    @property
    def question(self) -> Question:
        summary = "no test can show what this fix mends"
        return Question(id=f"fix/{self.new[:10]}", summary=summary, digest=digest_of([self.old, self.new]), open=False)

    @property
    def is_excused(self) -> bool:
        decision = self.scope.decision(self.question.id, self.question.digest)
        return self.old == self.new or bool(decision and decision.answer == "accept")

    def needs(self) -> Needs:
        return () if self.is_excused else super().needs()

    def judge(self, facts: Facts) -> Verdict:
        if self.is_excused:
            found = "nothing changed here" if self.old == self.new else f"the user says that {self.question.summary}"
            return Verdict(holds=True, required=self.required, found=found)
        verdict, feature = super().judge(facts), self.scope.feature
        if verdict.holds or verdict.fault != "tests":
            return verdict
        evidence = (
            "The fix of a bug needs a test that fails without it. If no test can show it, the user may say so:\n"
            f"`bondsmith decide {feature} {self.question.id} accept`, then `bondsmith resume {feature} --no-worker`"
        )
        problems = tuple(replace(each, advice=evidence) for each in verdict.problems)
        return verdict.but(evidence=evidence, questions=(self.question,), problems=problems)


class FilesChanged(FeatureVerb):
    """The Step's commits change a file, which an empty or a reverted commit does not. One repo is enough."""

    name = "files_changed"

    def needs(self) -> list[ChangedFiles]:
        return [ChangedFiles(repo, commits.start, commits.head) for repo, commits in self.scope.commits.items()]

    def judge(self, facts: Facts) -> Verdict:
        number = sum(len(facts[need]) for need in self.needs())
        return Verdict(holds=number > 0, required="a changed file", found=counted(number, "changed file"))


class LearningVerb(ParsingVerb):
    def needs(self) -> Needs:
        return (Document(HISTORY), Documents(LESSONS))

    def learning(self, facts: Facts) -> Learning:
        return Learning({HISTORY: facts[Document(HISTORY)], **facts[Documents(LESSONS)]}, self.scope)


class ValidHistory(LearningVerb):
    """`history.json` is as `mine_reports` writes it. Shows the repeated decisions that may not become a rule."""

    name = "valid_history"

    def judge_parsed(self, facts: Facts) -> Verdict:
        learning = self.learning(facts)
        found = "; ".join([tally(learning.history.past), *learning.refused_rules])
        return Verdict(holds=True, required="the repos' past Findings and decisions", found=found)


class HasHistory(LearningVerb):
    """`history.json` has a Finding to learn from."""

    name = "has_history"

    def judge_parsed(self, facts: Facts) -> Verdict:
        past = self.learning(facts).history.past
        return Verdict(holds=bool(past), required="a past Finding", found=tally(past))


class ValidLessons(LearningVerb):
    """`lessons.json` is valid, and each lesson's evidence is Findings of `history.json`."""

    name = "valid_lessons"

    def judge_parsed(self, facts: Facts) -> Verdict:
        learning = self.learning(facts)
        faults = learning.faults if LESSONS in learning.documents else [f"{LESSONS} was not written"]
        return unless_faults(faults, "lessons that cite past Findings", counted(len(learning.lessons), "lesson"))


class CandidatesDecided(LearningVerb):
    """The user has answered each candidate rule and lesson, with no edit that is refused. The Step waits until then."""

    name = "candidates_decided"

    def judge_parsed(self, facts: Facts) -> Verdict:
        candidates = self.learning(facts).candidates
        found = f"{sum(each.accepted for each in candidates)} of {len(candidates)} accepted"
        return once_answered([each.question for each in candidates], "a decision on every candidate", found)


class LessonsApplied(LearningVerb):
    """Each accepted lesson is in the Knowledge base, and each accepted rule in a pull request or a pushed branch."""

    name = "lessons_applied"

    def needs(self) -> Needs:
        return (*super().needs(), Applied())

    def judge_parsed(self, facts: Facts) -> Verdict:
        learning, applied = self.learning(facts), facts[Applied()]
        lessons = learning.accepted_lessons
        rules = [each for candidates in learning.accepted_rules.values() for each in candidates]
        faults = [f"{each.id} is not decided" for each in learning.candidates if each.open]
        faults += [f"{each.id} is not stored" for each in lessons if not applied.has_lesson(each)]
        faults += [f"{each.id} is not proposed" for each in rules if each.rule not in applied.rules.get(each.repo, ())]
        found = ", ".join([f"{counted(len(lessons), 'lesson')} stored", f"{counted(len(rules), 'rule')} proposed"])
        return unless_faults(faults, "every accepted candidate applied", " ".join([found, *applied.places]))
