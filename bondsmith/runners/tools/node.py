"""Node's own test runner, node:test."""

from dataclasses import replace

from bondsmith.runners.languages.javascript.listing import declares_as_it_runs, shares_tests
from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.script import Script
from bondsmith.runners.selection import Selection
from bondsmith.runners.tree import Tree

_DESTINATION = "--test-reporter-destination=stdout"
_REPORTERS = rf'"--test-reporter=spec {_DESTINATION} --test-reporter \"$BONDSMITH_SHIMS/reporter.cjs\" {_DESTINATION}"'


class NodeTest(JavaScriptRunner):
    name = "node"
    command = r"\b(node|tsx)\b[^&|;\n]* --test(?![\w-])"
    tool = Tool(90, name, command, "node:test", "node --test", built_in=r"((c8|nyc) (.* )?)?(node|tsx) ")
    test_paths = (*JavaScriptRunner.test_paths, *sources("*[-_]test", "test-*"))
    config_paths = ("node.config.json",)
    standalone_test = "import('node:test').then(({ test: specify }) => specifyCALL)"
    has_subtests = True
    runs_any_name = True

    def script(self, selection: Selection, tree: Tree) -> str:
        """Node reports a test under the file that declares it. Where another file runs it, no file can be left out."""
        if (selection.files is not None or selection.apart is not None) and shares_tests(self._test_side(tree), tree):
            selection = replace(selection, files=None, lists=False, apart=None)
        return super().script(selection, tree)

    def hides_rows(self, path: str, tree: Tree) -> bool:
        return declares_as_it_runs(path, tree.source(path))

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_node_files.cjs", "node_files.cjs")
        script.carry("javascript_node_lister.cjs", "lister.cjs")
        script.carry("javascript_node.cjs", "reporter.cjs")
        self._start_every_node_with(script, "''" if self.gate.writes_report else _REPORTERS)


RUNNER = NodeTest
