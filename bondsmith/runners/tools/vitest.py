"""Vitest."""

from bondsmith.runners.javascript.package import COMMANDS
from bondsmith.runners.javascript.regions import IN_SOURCE, InSource, ViteConfig
from bondsmith.runners.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.port import Regions
from bondsmith.runners.tree import Tree


class Vitest(JavaScriptRunner):
    name = "vitest"
    command = COMMANDS["vitest"]
    test_paths = (*JavaScriptRunner.test_paths, *sources("vitest[-.]*setup*", "setup-vitest", "setupVitest"))
    config_paths = ("vitest.config.*", "vitest.*.config.*", "vitest.workspace.*", "vitest.projects.*")
    dropped_variables = (*JavaScriptRunner.dropped_variables, "UPDATE_SNAPSHOT", "VITEST", "VITEST_MODE")
    standalone_test = "import { test as tTOKEN } from 'vitest'; tTOKENCALL"

    def regions(self, path: str, tree: Tree) -> Regions | None:
        if not path.endswith(self.suffixes):
            return super().regions(path, tree)
        if path.rpartition("/")[2].startswith("vite.config."):
            return ViteConfig(path)
        return InSource(path) if IN_SOURCE.encode() in tree.source(path) else None


RUNNER = Vitest
