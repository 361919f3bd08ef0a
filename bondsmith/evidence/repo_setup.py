"""`setup`: detects a repo's Gates, and tries each as the proof would run it."""

from collections.abc import Mapping
from dataclasses import dataclass
from secrets import token_hex

from anyio import to_thread

from bondsmith.config.repo import RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.evidence.check.judging import Watcher, open_judge
from bondsmith.evidence.git.origin import Origin
from bondsmith.evidence.git.store import Store
from bondsmith.evidence.repo_config import DETECTED, detect, tree_of
from bondsmith.evidence.runners.complete import complete
from bondsmith.evidence.runners.detect import config_of
from bondsmith.evidence.runners.draft import draft
from bondsmith.evidence.runners.linters import linters
from bondsmith.evidence.runners.site import Site
from bondsmith.proof.scope import Commits, Repo, Scope
from bondsmith.proof.verdict import Verdict
from bondsmith.store.home import Home


@dataclass(frozen=True)
class Found:
    store: Store
    head: str
    config: RepoConfig

    def text(self, verdicts: Mapping[str, Verdict]) -> str:
        """A linter that fails today is left out. A test Gate stays, since nothing can be proved without it."""
        failing = {name: verdict for name, verdict in verdicts.items() if not verdict.holds}
        linters = (name for name in failing if not self.config.has_report(name))
        return draft(self.config, {name: f"it was tried, and gave {failing[name].found}." for name in linters})


async def find_gates(home: Home, origin: Origin, env: Mapping[str, str]) -> Found:
    store = await Store.open(home, origin)
    head = await store.fetch("HEAD", env)
    site = Site(tree_of(store, head), origin.working_tree, env, "file")
    tests = await to_thread.run_sync(detect, [site])
    others = dict.fromkeys(each for test in tests for each in linters(site, test))
    return Found(store, head, config_of([*tests, *others]))


async def try_gates(
    home: Home, settings: Settings, found: Found, env: Mapping[str, str], watcher: Watcher
) -> dict[str, Verdict]:
    origin, head = found.store.origin, found.head
    config = complete(found.config, DETECTED, [tree_of(found.store, head)])
    repo = Repo(name=origin.name, origin=origin.location, base_branch="HEAD", config=config, config_source=DETECTED)
    scope = Scope(repos={repo.name: repo}, commits={repo.name: Commits(base=head, head=head, start=head, fork=head)})
    # A new mark has failed Gates run again: the user may have installed what was missing.
    async with open_judge(home, settings, {repo.name: found.store}, env, watcher, token_hex()) as judge:
        verdicts = await judge.conditions([f"exit_zero: gate:{name}" for name in config.gates], scope)
    return dict(zip(config.gates, verdicts, strict=True))
