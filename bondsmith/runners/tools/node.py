"""Node's own test runner, node:test."""

from bondsmith.runners.languages.javascript.listing import declares_as_it_runs, shares_tests
from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.script import Script
from bondsmith.runners.tree import Tree

_DESTINATION = "--test-reporter-destination=stdout"
_OURS = rf"--test-reporter \"$BONDSMITH_SHIMS/reporter.cjs\" {_DESTINATION}"


class NodeTest(JavaScriptRunner):
    name = "node"
    command = r"\b(node|tsx)\b[^&|;\n]* --test(?![\w-])"
    tool = Tool(90, name, command, "node:test", "node --test", built_in=r"((c8|nyc) (.* )?)?(node|tsx) ")
    test_paths = (*JavaScriptRunner.test_paths, *sources("*[-_]test", "test-*"))
    config_paths = ("node.config.json",)
    narrows = lists = True
    standalone_test = "import('node:test').then(({ test: specify }) => specifyCALL)"
    has_subtests = True
    runs_any_name = True

    def hides_rows(self, path: str, tree: Tree) -> bool:
        return declares_as_it_runs(path, tree.source(path))

    def _can_narrow(self, tree: Tree) -> bool:
        """Node reports a test under the file that declares it. Where another file runs it, no file can be left out."""
        return not shares_tests(self._test_side(tree), tree) and super()._can_narrow(tree)

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_node_files.cjs", "node_files.cjs")
        script.carry("javascript_node_lister.cjs", "lister.cjs")
        script.carry("javascript_node.cjs", "reporter.cjs")
        options = f"--test-reporter=spec {_DESTINATION} {_OURS}"
        if self.gate.writes_report:  # then ours is needed only to choose among the files
            options = "" if script.selection.files is None and script.selection.apart is None else _OURS
        self._start_every_node_with(script, f'"{options}"')


RUNNER = NodeTest
