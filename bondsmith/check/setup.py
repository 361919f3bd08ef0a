"""`setup`: detects a repo's Gates, and tries each as the proof would run it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bondsmith.base.event_loop import in_thread
from bondsmith.check.judge import Watcher, open_judge
from bondsmith.config.repo import DETECTED, RepoConfig
from bondsmith.config.settings import Settings
from bondsmith.facts.scope import Scope
from bondsmith.gates.repo_config import detect, repo_with, tree_of
from bondsmith.git.origin import Origin
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.runners.complete import complete
from bondsmith.runners.config_template import render_config
from bondsmith.runners.detect import config_of, linters
from bondsmith.runners.proposal import RepoFiles
from bondsmith.runners.starter_configs import Starter, starters
from bondsmith.verbs.verdict import Verdict


@dataclass(frozen=True)
class DetectedGates:
    store: Store
    head: str
    config: RepoConfig
    others: Sequence[Starter]

    def text(self, verdicts: Mapping[str, Verdict]) -> str:
        """Renders the config. A linter that fails today is left out, but a test Gate stays: a proof needs one."""
        failing = {name: verdict for name, verdict in verdicts.items() if not verdict.holds}
        linters = (name for name in failing if not self.config.has_report(name))
        left_out = {name: f"it was tried, and gave {failing[name].found}." for name in linters}
        return render_config(self.config, left_out, self.others)


async def find_gates(home: Home, settings: Settings, origin: Origin, env: Mapping[str, str]) -> DetectedGates:
    store = await Store.open(home, origin)
    head = await store.fetch("HEAD", env)
    tree = await in_thread(tree_of, store, head)
    repo = RepoFiles(tree, origin.working_tree, env, "file", settings.forge_token_variables)
    return DetectedGates(store, head, await in_thread(_config_with_linters, repo), await in_thread(starters, tree))


def _config_with_linters(repo: RepoFiles) -> RepoConfig:
    tests = detect([repo])
    return config_of([*tests, *dict.fromkeys(each for test in tests for each in linters(repo, test))])


async def try_gates(
    home: Home, settings: Settings, found: DetectedGates, env: Mapping[str, str], watcher: Watcher
) -> dict[str, Verdict]:
    store, head = found.store, found.head
    config = await in_thread(lambda: complete(found.config, DETECTED, [tree_of(store, head)]))
    repo = repo_with(store, "HEAD", config, DETECTED)
    async with open_judge(home, settings, {repo.name: store}, env, watcher) as judge:
        return await judge.each_gate(Scope.of_change(repo, head, head))
