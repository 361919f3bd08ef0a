"""Stores the diff of the code that a Step with no Worker judges, on which the dashboard marks what is not proven.

No Worker's own diff will do: a change may be the work of several attempts, and of the Driver's merges.
"""

from bondsmith.base import atomic
from bondsmith.base.event_loop import in_thread
from bondsmith.driver.effects import Gather
from bondsmith.driver.state import Stage
from bondsmith.facts.needs import OfChange
from bondsmith.features.context import Context
from bondsmith.gather.sources import Sources
from bondsmith.gather.split import Suite
from bondsmith.home.paths import DIFF

MAX_FILES = 1000  # which a command line can hold, and a page cannot


async def save_judged_diff(context: Context, effect: Gather, sources: Sources) -> None:
    """Test files are left out, since some may be withheld from the implementer."""
    lane, changed = effect.lane, {need.repo for need in effect.needs if isinstance(need, OfChange)}
    path = context.folder.attempts / context.state.attempt_of(lane) / DIFF
    if lane.stage is not Stage.POST or context.state.step_of(lane).all_workers or not changed or path.exists():
        return
    patches = []
    for repo, commits in effect.scope.commits.items():
        if 0 < len(files := await in_thread(_code_files, sources, repo)) <= MAX_FILES:
            patches.append(await sources.stores[repo].diff(commits.base, commits.head, files))
    if patches:
        await in_thread(lambda: atomic.replace(path, sources.redactor().text("".join(patches))))


def _code_files(sources: Sources, repo: str) -> list[str]:
    commits, suite = sources.scope.commits[repo], Suite(sources.scope.repos[repo].config)
    return [path for path in sources.stores[repo].changed_paths(commits.base, commits.head) if not suite.is_test(path)]
