"""Makes two commits of what a tester did on top of kept work: its tests without the code, and with it."""

from bondsmith.base.event_loop import in_thread
from bondsmith.base.text import named
from bondsmith.driver.effects import TakeTests
from bondsmith.driver.messages import TookTests
from bondsmith.driver.state import KeptWork, Taken
from bondsmith.facts.needs import MissingFact
from bondsmith.features.context import Context
from bondsmith.gather.edits import SplitOf
from bondsmith.gather.mixed_trees import Overrides, file_at, new_tests_on_old_code
from bondsmith.gather.sources import Sources, fact


async def take_tests(context: Context, effect: TakeTests) -> TookTests:
    sources, tests, work, has_new_tests = context.sources(effect), {}, {}, False
    for repo in effect.lane.commits:
        store = sources.stores[repo]
        try:
            tests[repo], work[repo] = await _commits(context, effect, sources, repo)
        except MissingFact as gap:
            return TookTests(problem=str(gap))
        has_new_tests |= bool(await in_thread(store.changed_paths, effect.kept.work[repo], work[repo]))
    return TookTests(tests, Taken(work=work, has_new_tests=has_new_tests))


async def _commits(context: Context, effect: TakeTests, sources: Sources, repo: str) -> tuple[str, str]:
    """The second has all of the first, of the tester's commits and of the kept work in its history."""
    store, kept, env = sources.stores[repo], effect.kept, context.caller.env
    base, head, ended = effect.lane.commits[repo].base, effect.lane.heads[repo], kept.tests[repo]
    # Once a moved base is merged in, that is the old code. On any older, the tests of other Tasks would fail too.
    has_moved = not await store.is_ancestor(base, ended) and await store.is_ancestor(base, head)
    old = base if has_moved else ended
    own, others = await _own_files(sources, repo, kept, old, head)
    trees = []
    for commit in (old, kept.work[repo]):
        tests = await in_thread(new_tests_on_old_code, await fact(SplitOf(repo, commit, head), sources))
        trees.append(await store.compose(commit, own | tests))
    without_code, with_code = trees
    if left_out := [path for path in await in_thread(store.changed_paths, with_code, head) if path in others]:
        what = f"{kept.tester} may change only tests now, so its change of the code in {named(left_out)} is left out"
        context.say(effect.lane, f"{what}. It stays in the commit {head[:10]}")

    async def commit_of(tree: str, parents: list[str], message: str) -> str:
        tips = list(dict.fromkeys(parents))
        for tip in tips.copy():
            if any([await store.is_ancestor(tip, other) for other in tips if other != tip]):
                tips.remove(tip)
        if len(tips) == 1 and tree == await in_thread(store.tree, tips[0]):
            return tips[0]
        return await store.commit(tree, tips, message, env)

    of_task = f" of Task {effect.lane.task}" if effect.lane.task else ""
    red = await commit_of(without_code, [ended, old], f"Add the revised tests{of_task}, without the code")
    return red, await commit_of(with_code, [head, kept.work[repo], red], f"Merge the revised tests{of_task}")


async def _own_files(sources: Sources, repo: str, kept: KeptWork, old: str, head: str) -> tuple[Overrides, set[str]]:
    """Sorts the tester's changes outside the tests. Its own are in neither source nor a file of the implementer's."""
    split = await fact(SplitOf(repo, kept.work[repo], head), sources)

    def sort() -> tuple[Overrides, set[str]]:
        implemented = set(split.store.changed_paths(old, kept.work[repo]))
        others = {path for path in split.code_files if path in implemented or split.suite.readers(path)}
        return {path: file_at(split, head, path) for path in split.code_files if path not in others}, others

    return await in_thread(sort)
