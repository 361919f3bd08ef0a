"""Commits a lane's withheld tests."""

from bondsmith.base.event_loop import in_thread
from bondsmith.driver.effects import AddWithheld
from bondsmith.driver.messages import AddedWithheld
from bondsmith.facts.scope import WithheldTests
from bondsmith.facts.withheld import LeftFiles
from bondsmith.features.context import Context
from bondsmith.gather.sources import Sources
from bondsmith.gather.withheld import Sorting, files_in


async def add_withheld(context: Context, effect: AddWithheld) -> AddedWithheld:
    lane, sources, added = effect.lane, context.sources(effect), {}
    for repo, head in lane.heads.items():
        left, files = await in_thread(_read, sources, repo, head)
        context.say(lane, *(f"a withheld file is left out, since {each}" for each in left.refused))
        if files:
            store, of_task = sources.stores[repo], f" of Task {lane.task}" if lane.task else ""
            tree, message = await store.compose(head, files), f"Add the withheld tests{of_task}"
            commit = await store.commit(tree, [head], message, context.caller.env)
            await context.workspace(lane).keep(repo, commit)
            added[repo] = WithheldTests(commit=commit, tests=left.tests, data=left.data)
    return AddedWithheld(added)


def _read(sources: Sources, repo: str, head: str) -> tuple[LeftFiles, dict[str, bytes]]:
    """Checks them again, since the commits have changed, and the user may have edited the folder."""
    files = files_in(sources.withheld[repo])
    left = Sorting(sources, repo, head, files).sorted(must_be_unseen=False)
    return left, {path: files[path] or b"" for path in (*left.tests, *left.data)}
