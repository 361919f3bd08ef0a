"""The verbs about learning from past reviews."""

from collections.abc import Iterable
from typing import Any

from bondsmith.base.text import counted
from bondsmith.facts.needs import Document, Documents, Facts, Need
from bondsmith.review.candidates import LESSONS
from bondsmith.review.history import HISTORY, tally
from bondsmith.review.learning import Applied, Learning
from bondsmith.verbs.verb import ParsingVerb, once_answered, unless_faults
from bondsmith.verbs.verdict import Verdict


class LearningVerb(ParsingVerb):
    def needs(self) -> Iterable[Need[Any]]:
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

    def needs(self) -> Iterable[Need[Any]]:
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
