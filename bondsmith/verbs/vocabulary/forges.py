"""Verbs about remotes, pull requests and their feedback."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar

from bondsmith.base.text import counted
from bondsmith.facts import forges
from bondsmith.facts.needs import Document, Facts, Needs
from bondsmith.facts.tasks import parse_tasks
from bondsmith.verbs.verb import FeatureVerb, ParsingVerb, Verb, unless_faults
from bondsmith.verbs.verdict import Verdict
from bondsmith.verbs.vocabulary.gates import GatePoolPass

PLAIN_GIT, UNCHANGED = "plain git", "nothing to ship"


class HasRemote(FeatureVerb):
    """One of the repos has somewhere to push to: it is a URL, a bare repo, or a checkout with a remote."""

    name = "has_remote"

    def needs(self) -> Iterable[forges.RemoteOf]:
        return [forges.RemoteOf(repo) for repo in self.scope.commits]

    def judge(self, facts: Facts) -> Verdict:
        remotes = [url for need in self.needs() if (url := facts[need])]
        return Verdict(holds=bool(remotes), required="a remote", found=", ".join(remotes) or "none")


class HasForge(FeatureVerb):
    """One of the repos is on GitHub or Gitea. Use it in `when`, to skip what plain git cannot do."""

    name = "has_forge"

    def needs(self) -> Iterable[forges.ForgeOf]:
        return [forges.ForgeOf(repo) for repo in self.scope.commits]

    def judge(self, facts: Facts) -> Verdict:
        urls = [url for need in self.needs() if (url := facts[need])]
        return Verdict(holds=bool(urls), required="a forge", found=", ".join(urls) or PLAIN_GIT)


class IssueOpen(FeatureVerb):
    """The issue that `read_issue` read, or `file_issue` filed, is open on the forge."""

    name = "issue_open"

    def needs(self) -> Needs:
        return (forges.FeatureIssue(),)

    def judge(self, facts: Facts) -> Verdict:
        issue = facts[forges.FeatureIssue()]
        found = issue.url if issue.open else f"{issue.url} is closed: reopen it"
        return Verdict(holds=issue.open, required="an open issue", found=found)


class ChangedReposPass(GatePoolPass):
    """Every Gate passes at HEAD, in each repo that the Feature has changed."""

    name = "changed_repos_pass"

    def needs(self) -> Needs:
        return super().needs() if forges.is_changed(self.commits) else ()

    def judge(self, facts: Facts) -> Verdict:
        unchanged = Verdict(holds=True, required=self.required, found=UNCHANGED)
        return super().judge(facts) if forges.is_changed(self.commits) else unchanged


class ShippingVerb(Verb):
    """A verb about what was shipped. It holds in a repo that the Feature has not changed, or that is merged."""

    required: ClassVar[str]

    @property
    def landed(self) -> forges.Landed:
        return forges.Landed(self.repo_name, self.commits.head)

    @property
    def pull(self) -> forges.PullRequestOf:
        return forges.PullRequestOf(self.repo_name)

    def revising(self, effect: str) -> str:
        """Says what the Flow's Phase for feedback would do, if it has one."""
        return f"`{self.scope.revise}` {effect}." if self.scope.revise else ""

    def needs(self) -> Needs:
        return (self.landed, *self.also_needs()) if forges.is_changed(self.commits) else ()

    def judge(self, facts: Facts) -> Verdict:
        if not forges.is_changed(self.commits):
            return self.verdict(True, UNCHANGED)
        return self.verdict(True, self.how_merged(facts)) if facts[self.landed] else self.judge_unmerged(facts)

    def how_merged(self, facts: Facts) -> str:
        return "merged"

    def verdict(self, holds: bool, found: str, evidence: str = "") -> Verdict:
        return Verdict(holds=holds, required=self.required, found=found, evidence=evidence)

    @abstractmethod
    def also_needs(self) -> Needs: ...

    @abstractmethod
    def judge_unmerged(self, facts: Facts) -> Verdict: ...


class Pushed(ShippingVerb):
    """In each changed repo, the Feature's branch on the remote is at HEAD, or HEAD is merged."""

    name = "pushed"
    required = "HEAD on the remote"

    def also_needs(self) -> Needs:
        return (forges.RemoteBranch(self.repo_name),)

    def judge_unmerged(self, facts: Facts) -> Verdict:
        tip = facts[forges.RemoteBranch(self.repo_name)]
        return self.verdict(tip == self.commits.head, f"the branch is at {tip[:12]}" if tip else "no such branch")


class PullRequestOpen(ShippingVerb):
    """Each changed repo with a forge has a pull request that is open at HEAD, or that has merged HEAD."""

    name = "pull_request_open"
    required = "a pull request that is open at HEAD"

    def also_needs(self) -> Needs:
        return (forges.ForgeOf(self.repo_name), self.pull)

    def judge_unmerged(self, facts: Facts) -> Verdict:
        if not facts[forges.ForgeOf(self.repo_name)]:
            return self.verdict(True, PLAIN_GIT)
        if not (pull := facts[self.pull]):
            return self.verdict(False, "none was opened")
        if pull.state == "closed":
            return self.verdict(False, f"{pull.url} is closed", "Reopen it on the forge.")
        if pull.head != self.commits.head:
            found = f"{pull.url} is {pull.state} at {pull.head[:12]}, and HEAD is {self.commits.head[:12]}"
            return self.verdict(False, found, self.revising("takes in what others pushed, and pushes what is proven"))
        return self.verdict(True, pull.url)


class CiPassed(ShippingVerb):
    """In each changed repo that is not merged, no commit status or check run of HEAD has failed or is pending."""

    name = "ci_passed"
    required = "no CI that failed or is pending"

    def also_needs(self) -> Needs:
        return (forges.CiOf(self.repo_name, self.commits.head),)

    def judge_unmerged(self, facts: Facts) -> Verdict:
        results = facts[forges.CiOf(self.repo_name, self.commits.head)]
        if not (others := [result for result in results if result.state != "passed"]):
            return self.verdict(True, f"{len(results)} passed" if results else "no CI reported")
        lines = [f"{result.name}: {result.state} {result.url}".strip() for result in others]
        if any(result.state == "failed" for result in others):
            lines.append(self.revising("turns failed CI into Tasks"))
        return self.verdict(False, ", ".join(f"{each.name} {each.state}" for each in others[:5]), "\n".join(lines))


class NoChangesRequested(ShippingVerb):
    """No reviewer's last word on a pull request that is not merged is a request for changes to HEAD."""

    name = "no_changes_requested"
    required = "no request for changes to HEAD"

    def also_needs(self) -> Needs:
        return (forges.ReviewsOf(self.repo_name),)

    def judge_unmerged(self, facts: Facts) -> Verdict:
        last = {review.author: review for review in facts[forges.ReviewsOf(self.repo_name)]}
        asking = [name for name, each in last.items() if each.asks_for_changes and each.commit == self.commits.head]
        if not asking:
            return self.verdict(True, "none")
        evidence = f"Have the review withdrawn or dismissed. {self.revising('turns it into Tasks')}".strip()
        return self.verdict(False, f"changes requested by {', '.join(asking)}", evidence)


class Merged(ShippingVerb):
    """In each changed repo, the forge says that the pull request is merged, and nothing of HEAD is left out.

    With plain git, the remote's base branch has HEAD, or all of its changes.
    """

    name = "merged"
    required = "merged"

    def also_needs(self) -> Needs:
        return (self.pull,)

    def how_merged(self, facts: Facts) -> str:
        pull = facts[self.pull]
        if pull and pull.head != self.commits.head:
            return f"merged at {pull.head[:12]}, which is not the proven commit"
        return "merged"

    def judge_unmerged(self, facts: Facts) -> Verdict:
        if pull := facts[self.pull]:
            return self.verdict(False, f"{pull.url} is {pull.state} at {pull.head[:12]}")
        return self.verdict(False, f"{self.repo.base_branch} does not have it")


class FeedbackVerb(ParsingVerb):
    def needs(self) -> Needs:
        return (Document(forges.FEEDBACK),)

    def feedback(self, facts: Facts) -> forges.Feedback:
        return forges.parse_feedback(facts[Document(forges.FEEDBACK)])


class HasFeedback(FeedbackVerb):
    """`read_feedback` found a comment, a failed CI result or a commit that no round has answered."""

    name = "has_feedback"

    def judge_parsed(self, facts: Facts) -> Verdict:
        items = self.feedback(facts).open
        found = counted(len(items), "item") if items else "nothing new"
        return Verdict(holds=bool(items), required="new feedback", found=found)


class FeedbackCovered(FeedbackVerb):
    """Each item of the round is in the `covers` of a Task of `revisions.json`, or has a reply in `replies.json`."""

    name = "feedback_covered"

    def needs(self) -> Needs:
        return (*super().needs(), Document(forges.REVISIONS), Document(forges.REPLIES))

    def judge_parsed(self, facts: Facts) -> Verdict:
        tasks = parse_tasks(facts[Document(forges.REVISIONS)], forges.REVISIONS, list(self.scope.repos))
        replies = forges.parse_replies(facts[Document(forges.REPLIES)])
        faults = list(forges.plan_faults(self.feedback(facts), tasks, replies))
        found = f"{counted(len(tasks), 'Task')}, {len(replies)} replied to"
        return unless_faults(faults, "a Task or a reply for each item of feedback", found)


class FeedbackAnswered(FeedbackVerb):
    """`answer_feedback` has answered each item of the round on its pull request."""

    name = "feedback_answered"

    def judge_parsed(self, facts: Facts) -> Verdict:
        feedback = self.feedback(facts)
        faults = [f"{item.id} is not answered" for item in feedback.open]
        return unless_faults(faults, "an answer to each item", f"{counted(len(feedback.items), 'item')} answered")
