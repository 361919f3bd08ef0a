"""Works out what a Feature can learn: the lessons in its documents, and the Triage rules that its decisions suggest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import TypeVar, get_args

from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import parse_json, validate
from bondsmith.facts.needs import Need
from bondsmith.facts.scope import Answer, Scope, digest_of
from bondsmith.review.candidates import LESSONS, Candidate, Lesson, LessonCandidate, Lessons, RuleCandidate
from bondsmith.review.findings import Severity, Type, free_id, refuse_duplicate_ids
from bondsmith.review.history import HISTORY, History, PastFinding, Settled
from bondsmith.review.rules import Rule, Then, When, rule_for, rule_may_decide

LIKE_DECISIONS = 3


@dataclass(frozen=True)
class Learned:
    entries: Mapping[str, str]  # the text of each Knowledge entry, by id
    rules: Mapping[str, tuple[Rule, ...]]  # by repo: those that the Feature's pull request of rules would leave it with
    places: tuple[str, ...]  # the URLs of those pull requests; with plain git, the branches

    def has_lesson(self, candidate: LessonCandidate) -> bool:
        return candidate.text in self.entries.get(candidate.lesson.id, "")


@dataclass(frozen=True)
class Applied(Need[Learned]):
    """What the Knowledge base and the repos' remotes have of what the Feature learned."""


C = TypeVar("C", bound=Candidate)


@dataclass(frozen=True)
class Learning:
    """The candidates of one Feature. Each property raises `BadInput` where a document that it reads is wrong."""

    documents: Mapping[str, str]
    scope: Scope

    @cached_property
    def history(self) -> History:
        if HISTORY not in self.documents:
            raise BadInput("was not written", where=HISTORY, fix="add a Step with the action mine_reports before this")
        return validate(History, parse_json(self.documents[HISTORY], HISTORY), HISTORY)

    @cached_property
    def lessons(self) -> tuple[Lesson, ...]:
        if LESSONS not in self.documents:
            return ()
        lessons = validate(Lessons, parse_json(self.documents[LESSONS], LESSONS), LESSONS).lessons
        refuse_duplicate_ids([lesson.id.casefold() for lesson in lessons], LESSONS, "lesson")
        return lessons

    @property
    def faults(self) -> list[str]:
        refs = {each.ref for each in self.history.past}
        unknown = [(lesson, ref) for lesson in self.lessons for ref in lesson.evidence if ref not in refs]
        return [f"{lesson.id} cites {ref}, which is no `ref` in {HISTORY}" for lesson, ref in unknown]

    @property
    def refused_rules(self) -> list[str]:
        """The repeated decisions that do not become a candidate, each with its cause."""
        return [f"{repo}: {rule.id} is refused, since {why}" for repo, rule, why in self._mined if why]

    @cached_property
    def rule_candidates(self) -> list[RuleCandidate]:
        offered = self._offered([self._rule_candidate(repo, rule) for repo, rule, why in self._mined if not why])
        checked: list[RuleCandidate] = []
        for candidate in offered:
            checked.append(replace(candidate, refused=self._refusal(candidate, checked)))
        return checked

    @cached_property
    def lesson_candidates(self) -> list[LessonCandidate]:
        if faults := self.faults:
            raise BadInput(faults[0], where=LESSONS, fix="cite only the Findings that it has")
        return self._offered(
            [self._lesson_candidate(each) for each in self.lessons if each.id not in self.history.known]
        )

    @property
    def candidates(self) -> list[Candidate]:
        return [*self.rule_candidates, *self.lesson_candidates]

    @property
    def accepted_rules(self) -> dict[str, list[RuleCandidate]]:
        by_repo: dict[str, list[RuleCandidate]] = {}
        for candidate in self.rule_candidates:
            if candidate.accepted:
                by_repo.setdefault(candidate.repo, []).append(candidate)
        return by_repo

    @property
    def accepted_lessons(self) -> list[LessonCandidate]:
        return [candidate for candidate in self.lesson_candidates if candidate.accepted]

    def settled(self, *answers: Answer) -> list[Settled]:
        decided = [(each, each.decision) for each in self.candidates if each.decision and not each.open]
        return [each.settled_by(decision) for each, decision in decided if decision.answer in answers]

    def branch_for(self, repo: str) -> str:
        """Names the branch after its rules, so that a repeat finds it, and other rules need no forced push."""
        digest = digest_of([candidate.rule.written for candidate in self.accepted_rules[repo]])
        return f"bondsmith-rules/{self.scope.feature}-{digest[:6]}"

    def _past(self, repo: str) -> list[PastFinding]:
        return [each for each in self.history.past if each.repo == repo]

    @cached_property
    def _mined(self) -> list[tuple[str, Rule, str | None]]:
        """Each rule that the decisions suggest, with its repo, and why it is refused if it is."""
        mined = []
        for repo in self.scope.repos:
            past, rules = self._past(repo), self.history.rules.get(repo, ())
            mined += [(repo, rule, refusal(rule, rules, past)) for rule in repeated_decisions(past, rules)]
        return mined

    def _rule_candidate(self, repo: str, rule: Rule) -> RuleCandidate:
        asked = self.scope.question_id(f"rule/{repo}/{rule.id}" if len(self.scope.repos) > 1 else f"rule/{rule.id}")
        evidence, origins = tuple(replayed(rule, self._past(repo))), (self.scope.repos[repo].origin,)
        return RuleCandidate(id=asked, evidence=evidence, origins=origins, repo=repo, mined=rule)

    def _lesson_candidate(self, lesson: Lesson) -> LessonCandidate:
        evidence = tuple(each for each in self.history.past if each.ref in lesson.evidence)
        repos = {each.repo for each in evidence}
        origins = tuple(repo.origin for repo in self.scope.repos.values() if repo.name in repos)
        asked = self.scope.question_id(f"lesson/{lesson.id}")
        return LessonCandidate(id=asked, evidence=evidence, origins=origins, lesson=lesson)

    def _offered(self, candidates: Sequence[C]) -> list[C]:
        fresh = [each for each in candidates if not any(map(each.repeats, self.history.settled))]
        return [each.answered(self.scope.decisions) for each in fresh]

    def _refusal(self, candidate: RuleCandidate, before: Sequence[RuleCandidate]) -> str | None:
        """Why an accepted rule cannot be added: the user's edit, or one to an earlier candidate, may break it."""
        if not candidate.accepted:
            return None
        added = [each.rule for each in before if each.accepted and each.repo == candidate.repo]
        earlier = [*self.history.rules.get(candidate.repo, ()), *added]
        try:
            return refusal(candidate.rule, earlier, self._past(candidate.repo))
        except BadInput as error:
            return " ".join(str(error).split())


def repeated_decisions(past: Sequence[PastFinding], rules: Sequence[Rule]) -> Iterator[Rule]:
    """A rule for each type and severity that the user has decided alike often enough. Some will be refused."""
    taken = {rule.id for rule in rules}
    units: dict[tuple[Then, Severity, Type], set[str]] = defaultdict(set)
    for each in past:
        if each.by == "user":
            units[each.decision, each.finding.severity, each.finding.type].add(each.unit)
    for (then, severity, type), alike in sorted(units.items()):
        if len(alike) >= LIKE_DECISIONS:
            reason = f"Such Findings were {then}ed by hand {len(alike)} times."
            when = When(severity=(severity,), type=(type,))
            yield Rule(id=free_id(f"{then}-{severity}-{type}", taken), when=when, then=then, reason=reason)


def replayed(rule: Rule, past: Sequence[PastFinding]) -> list[PastFinding]:
    """The user's decisions that this rule would have made instead."""
    return [each for each in past if each.by == "user" and rule.when.matches(each.finding)]


def refusal(rule: Rule, earlier: Sequence[Rule], past: Sequence[PastFinding]) -> str | None:
    """Why this rule may not be added after the earlier ones."""
    kinds = [kind for kind in product(get_args(Type), get_args(Severity)) if rule.when.covers(*kind)]
    if not all(rule_may_decide(*kind) for kind in kinds):
        return "it crosses the floor: no rule decides a security Finding, or one above medium"
    replay = replayed(rule, past)
    if against := [each for each in replay if rule.then not in ("ask", each.decision)]:
        return f"it contradicts {len(against)} of {len(replay)} past decisions, such as {against[0]}"
    if shadows := _shadows(rule, kinds, earlier, replay):
        return f"it is shadowed by the earlier rule {', '.join(shadows)}"
    if any(rule.id == other.id for other in earlier):
        return f"the repo already has a rule {rule.id}"
    return None


def _shadows(
    rule: Rule, kinds: Sequence[tuple[Type, Severity]], earlier: Sequence[Rule], replay: Sequence[PastFinding]
) -> list[str]:
    """The earlier rules that take all that this one could match, or all that it would have matched."""
    files = set(rule.when.file)
    wider = [other for other in earlier if not other.when.file or (files and files <= set(other.when.file))]
    by_kind = [next((other for other in wider if other.when.covers(*kind)), None) for kind in kinds]
    by_replay = [rule_for([each.finding], earlier) for each in replay]
    shadowing = next((each for each in (by_kind, by_replay) if each and all(each)), [])
    return list(dict.fromkeys(other.id for other in shadowing if other))
