"""`setup`: detects a repo's Gates, and tries each as the proof would run it."""

from collections.abc import Mapping
from dataclasses import dataclass
from secrets import token_hex

from anyio import to_thread

from bondsmith.check.judge import Watcher, open_judge
from bondsmith.config.repo import RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.facts.scope import Commits, Repo, Scope
from bondsmith.gates.repo_config import DETECTED, detect, tree_of
from bondsmith.git.origin import Origin
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.runners.complete import complete
from bondsmith.runners.config_template import render_config
from bondsmith.runners.detect import config_of, linters
from bondsmith.runners.proposal import RepoFiles
from bondsmith.verbs.verdict import Verdict


@dataclass(frozen=True)
class DetectedGates:
    store: Store
    head: str
    config: RepoConfig

    def text(self, verdicts: Mapping[str, Verdict]) -> str:
        """Writes the config, less the linters that fail today. A test Gate stays: nothing can be proved without it."""
        failing = {name: verdict for name, verdict in verdicts.items() if not verdict.holds}
        linters = (name for name in failing if not self.config.has_report(name))
        return render_config(self.config, {name: f"it was tried, and gave {failing[name].found}." for name in linters})


async def find_gates(home: Home, origin: Origin, env: Mapping[str, str]) -> DetectedGates:
    store = await Store.open(home, origin)
    head = await store.fetch("HEAD", env)
    repo = RepoFiles(tree_of(store, head), origin.working_tree, env, "file")
    return DetectedGates(store, head, await to_thread.run_sync(_config_with_linters, repo))


def _config_with_linters(repo: RepoFiles) -> RepoConfig:
    tests = detect([repo])
    return config_of([*tests, *dict.fromkeys(each for test in tests for each in linters(repo, test))])


async def try_gates(
    home: Home, settings: Settings, found: DetectedGates, env: Mapping[str, str], watcher: Watcher
) -> dict[str, Verdict]:
    origin, head = found.store.origin, found.head
    config = await to_thread.run_sync(complete, found.config, DETECTED, [tree_of(found.store, head)])
    repo = Repo(name=origin.name, origin=origin.location, base_branch="HEAD", config=config, config_source=DETECTED)
    scope = Scope(repos={repo.name: repo}, commits={repo.name: Commits(base=head, head=head, start=head, fork=head)})
    # A new mark has failed Gates run again: the user may have installed what was missing.
    async with open_judge(home, settings, {repo.name: found.store}, env, watcher, token_hex()) as judge:
        verdicts = await judge.conditions([f"exit_zero: gate:{name}" for name in config.gates], scope)
    return dict(zip(config.gates, verdicts, strict=True))
