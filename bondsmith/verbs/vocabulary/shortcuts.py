"""The verb about what added code does in place of the work."""

from bondsmith.base.text import counted, storable
from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.selector import TestSelector
from bondsmith.facts.shortcuts import Added, AddedShortcuts, Mark, MarkKind
from bondsmith.verbs.details import Unproven
from bondsmith.verbs.rules.evidence import listed, noted
from bondsmith.verbs.rules.shortcuts import not_allowed, problem_of
from bondsmith.verbs.verb import Param, Verb
from bondsmith.verbs.verdict import Verdict, to_allow

_MARKS: dict[MarkKind, str] = {"suppression": "a check is turned off", "todo": "a comment says that work is left"}


class NoShortcuts(Verb):
    """Added code does not ask whether a test runner is running, and leaves no path as a stub.

    It reads the source, and runs no Gate. The user can allow a file, or `FILE::function`.
    The argument is the commit that counts as old: by default `base`.
    """

    name = of_any_change = "no_shortcuts"
    params = (Param.COMMIT,)
    optional = 1
    repeatable = True

    @property
    def added(self) -> AddedShortcuts:
        old = self.commits.named(self.args[0] if self.args else "base")
        return AddedShortcuts(self.repo_name, old, self.commits.head)

    def needs(self) -> Needs:
        return () if self.added.old == self.added.new else (self.added,)

    def judge(self, facts: Facts) -> Verdict:
        added = facts[self.added] if self.needs() else Added()
        held = not_allowed(added.shortcuts, TestSelector.of(self.scope.allowed))
        problems = tuple(map(problem_of, held))
        verdict = Verdict(
            holds=not held,
            required="no added code that asks whether it is tested, and no stub",
            found="none",
            notes=noted("other_language", added.unread),
            unproven=tuple(map(_unproven, added.marks)),
        )
        if not held:
            return (
                verdict.but(found=f"{counted(len(added.shortcuts), 'place')} allowed") if added.shortcuts else verdict
            )
        return verdict.but(
            found=f"{problems[0].subject} {problems[0].what}"
            + (f" (and {len(held) - 1} more)" if len(held) > 1 else ""),
            evidence=listed("Added:", [storable(f"{each.file}:{each.line}: {each.text}") for each in held]),
            allow=to_allow(each.place for each in held),
            problems=problems,
        )


def _unproven(mark: Mark) -> Unproven:
    return Unproven(mark.kind, storable(mark.file), mark.line, mark.line, f"{_MARKS[mark.kind]}: {mark.text}")
