"""Node's own test runner, node:test."""

from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.script import Script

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

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_node.cjs", "reporter.cjs")
        self._start_every_node_with(script, "''" if self.gate.writes_report else _REPORTERS)


RUNNER = NodeTest
