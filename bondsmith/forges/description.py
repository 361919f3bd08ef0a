"""What a Feature's pull requests say."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bondsmith.facts.tasks import Task
from bondsmith.forges.issues import IssueRef
from bondsmith.forges.markdown import inert, line
from bondsmith.forges.sites import Site

MAX_TITLE_LENGTH = 100
MAX_BRIEF_LENGTH = 2000
MAX_TASKS_SHOWN = 30


def headline(text: str) -> str:
    """The first line of a text, as a title."""
    first = " ".join(text.strip().partition("\n")[0].lstrip("# ").split())
    return first if len(first) <= MAX_TITLE_LENGTH else f"{first[:MAX_TITLE_LENGTH].rsplit(' ', 1)[0]}…"


@dataclass(frozen=True)
class Description:
    feature: str
    brief: str
    tasks: Sequence[Task]
    issue: IssueRef | None
    issue_title: str
    sites: Mapping[str, Site | None]  # of the changed repos, in the order in which they are merged

    @property
    def title(self) -> str:
        subjects = (self.issue_title, self.brief, *(task.title for task in self.tasks), self.feature)
        return inert(next(filter(None, map(headline, subjects))))

    def body(self, repo: str, urls: Mapping[str, str], proof: str) -> str:
        """`urls` are those of the pull requests that exist so far. The proof is last, since a long body is cut."""
        brief = self.brief.strip()[:MAX_BRIEF_LENGTH]
        quotation = "\n".join(f"> {line(each)}" for each in brief.splitlines())
        parts = (self._about_the_issue(repo), quotation, "\n".join(self._tasks(repo)), self._order(repo, urls), proof)
        return "\n\n".join(filter(None, parts))

    def _about_the_issue(self, repo: str) -> str:
        """Only the last pull request to be merged closes it, and only one on the same forge can."""
        if not self.issue:
            return ""
        able = [name for name, site in self.sites.items() if site and site.forge == self.issue.site.forge]
        if repo not in able:
            return f"Part of {self.issue.url}"
        place = "" if self.sites[repo] == self.issue.site else self.issue.site.slug
        return f"{'Closes' if repo == able[-1] else 'Part of'} {place}#{self.issue.number}"

    def _tasks(self, repo: str) -> Iterator[str]:
        own = [task for task in self.tasks if task.repo == repo and task.goal.strip() != self.brief.strip()]
        yield from ["### Tasks", ""] if own else []
        yield from (f"- {line(headline(task.title or task.goal))}" for task in own[:MAX_TASKS_SHOWN])
        if len(own) > MAX_TASKS_SHOWN:
            yield f"- and {len(own) - MAX_TASKS_SHOWN} more"

    def _order(self, repo: str, urls: Mapping[str, str]) -> str:
        if len(self.sites) < 2:
            return ""
        places = {name: "this pull request" if name == repo else urls.get(name, "its branch") for name in self.sites}
        steps = (f"{number}. {line(name)}: {place}" for number, (name, place) in enumerate(places.items(), 1))
        return "\n".join(("### Merge in this order", "", *steps))
