"""Verbs about commits."""

from bondsmith.facts.needs import Facts, IsAncestor, MissingFact, Needs, Uncommitted
from bondsmith.verbs.verb import Param, Verb
from bondsmith.verbs.verdict import Verdict

MAX_FILES_SHOWN = 50


class ShaRecorded(Verb):
    """A Step has recorded this commit. With no argument: every `record` up to this Step has been made."""

    name = "sha_recorded"
    params = (Param.COMMIT,)
    optional = 1

    def judge(self, facts: Facts) -> Verdict:
        if not (names := self.args or self.scope.expected_records):
            raise MissingFact("no Step so far records a commit")
        found = ", ".join(f"{name} = {self.commits.named(name)[:10]}" for name in names)
        return Verdict(holds=True, required=f"a commit for {', '.join(names)}", found=found)


class ShaIsAncestor(Verb):
    """The first commit is in the history of the second, or is the same one."""

    name = "sha_is_ancestor"
    params = (Param.COMMIT, Param.COMMIT)
    repeatable = True

    @property
    def ancestry(self) -> IsAncestor:
        return IsAncestor(self.repo_name, *map(self.commits.named, self.args))

    def needs(self) -> Needs:
        return () if self.ancestry.ancestor == self.ancestry.descendant else (self.ancestry,)

    def judge(self, facts: Facts) -> Verdict:
        older, newer = self.ancestry.ancestor, self.ancestry.descendant
        holds = older == newer or facts[self.ancestry]
        found = f"{older[:10]} {'is' if holds else 'is not'} in the history of {newer[:10]}"
        return Verdict(holds=holds, required=f"{self.args[0]} in the history of {self.args[1]}", found=found)


class Committed(Verb):
    """The Step added a commit, and left no change to a tracked file uncommitted.

    An untracked file does not count, since no Gate sees it. Over several repos, a commit in one is enough.
    A Step with `gate_failed_at` needs none once a repo that it uses has changed, since old tests may fail already.
    """

    name = "committed"

    def needs(self) -> Needs:
        return (Uncommitted(self.repo_name, self.commits.head),)

    def judge(self, facts: Facts) -> Verdict:
        required = "a new commit, and nothing left uncommitted"
        if left := facts[Uncommitted(self.repo_name, self.commits.head)]:
            evidence = "\n".join(["Not committed:", *left[:MAX_FILES_SHOWN]])
            return Verdict(holds=False, required=required, found=f"{len(left)} uncommitted file(s)", evidence=evidence)
        is_new = any(commits.head != commits.start for commits in self.scope.commits.values())
        if not (is_new or self.scope.libraries.may_be_red):
            return Verdict(holds=False, required=required, found="no new commit")
        return Verdict(holds=True, required=required, found=f"{self.commits.head[:10]}, with no change left over")


class NoCommit(Verb):
    """HEAD is where it was when the Step began."""

    name = "no_commit"

    def judge(self, facts: Facts) -> Verdict:
        start, head = self.commits.start, self.commits.head
        return Verdict(holds=head == start, required=f"HEAD at {start[:10]}", found=f"HEAD at {head[:10]}")
