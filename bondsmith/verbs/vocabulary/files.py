"""Verbs about which files a change may touch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from bondsmith.base.errors import BadInput
from bondsmith.base.text import counted, named, storable
from bondsmith.config.repo import checked_glob
from bondsmith.facts.needs import ChangedFilesMatching, Facts, Needs
from bondsmith.facts.selector import TestSelector
from bondsmith.verbs.rules.evidence import listed, noted
from bondsmith.verbs.verb import SINCE, Param, Verb
from bondsmith.verbs.verdict import Verdict, to_allow


def _parted(args: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Returns the commit to compare with, and the globs."""
    return (args[0].removeprefix(SINCE), args[1:]) if args[0].startswith(SINCE) else ("base", args)


class GlobVerb(Verb):
    params = (Param.GLOB,)
    repeatable = True
    wanted: ClassVar[str]  # `{}` stands for its globs

    @classmethod
    def check(cls, args: tuple[str, ...]) -> None:
        if not (globs := _parted(args)[1]) or any(each.startswith(SINCE) for each in globs):
            raise BadInput("has no glob after its `since:`", fix="write the commit first, as in since:start,docs/")
        try:
            for arg in globs:
                if arg.count("{") != arg.count("}"):
                    raise ValueError(f"{arg!r} has braces, which a glob does not expand: write one for each choice")
                checked_glob(arg)
        except ValueError as error:
            what, _, fix = str(error).rpartition(": ")
            raise BadInput(what, fix=fix) from None

    @classmethod
    def requirement(cls, args: tuple[str, ...]) -> str:
        since, globs = _parted(args)
        return cls.wanted.format(", ".join(globs)) + (f" since {since}" if since != "base" else "")

    @property
    def changes(self) -> ChangedFilesMatching:
        since, globs = _parted(self.args)
        old = self.commits.named(since)
        return ChangedFilesMatching(self.repo_name, old, self.commits.head, tuple(map(checked_glob, globs)))

    def needs(self) -> Needs:
        return (self.changes,)

    @abstractmethod
    def is_forbidden(self, *, matches: bool) -> bool: ...

    def judge(self, facts: Facts) -> Verdict:
        changed, allowed, required = (
            facts[self.changes],
            TestSelector.of(self.scope.allowed),
            self.requirement(self.args),
        )
        forbidden = [storable(path) for path, matches in changed.items() if self.is_forbidden(matches=matches)]
        if faults := [path for path in forbidden if not allowed.file(path)]:
            return self._held(faults, required)
        found = f"{counted(len(changed), 'file')} changed" + (f"; allowed: {named(forbidden)}" if forbidden else "")
        return Verdict(holds=True, required=required, found=found, notes=noted("allowed", forbidden))

    def _held(self, faults: Sequence[str], required: str) -> Verdict:
        evidence = listed(f"Put these back as they are in {self.changes.old[:10]}:", faults)
        found = f"changed: {named(faults)}"
        verdict = Verdict(holds=False, required=required, found=found, evidence=evidence, allow=to_allow(faults))
        return verdict.because("other", f"the change touches {named(faults)}, and the Flow asks for {required}")


class OnlyChanged(GlobVerb):
    """Each file that is added, edited or removed since `base` matches one of the globs, or is allowed.

    A renamed file counts under both names.
    """

    name = "only_changed"
    wanted = "no change outside {}"

    def is_forbidden(self, *, matches: bool) -> bool:
        return not matches


class Unchanged(GlobVerb):
    """No file that matches one of the globs is added, edited or removed since `base`, unless it is allowed."""

    name = "unchanged"
    wanted = "no change in {}"

    def is_forbidden(self, *, matches: bool) -> bool:
        return matches
