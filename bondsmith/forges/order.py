"""The order in which a Feature's repos are merged."""

from collections.abc import Sequence

from bondsmith.facts.tasks import Task


def merge_order(repos: Sequence[str], tasks: Sequence[Task]) -> list[str]:
    """A repo comes after those that its Tasks need. Repos that need each other stay in the order given."""
    repo_of = {task.id: task.repo for task in tasks}
    needs: dict[str, set[str]] = {repo: set() for repo in (*repos, *repo_of.values())}
    for task in tasks:
        needs[task.repo].update(repo_of[need] for need in task.needs if need in repo_of)
    for middle in needs:  # adds what is needed by way of another repo
        for needed in needs.values():
            needed.update(needs[middle] if middle in needed else ())
    return sorted(repos, key=lambda repo: len(needs[repo] | {repo}))
