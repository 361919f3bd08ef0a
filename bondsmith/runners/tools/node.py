"""Node's own test runner, node:test."""

from bondsmith.runners.javascript.package import COMMANDS
from bondsmith.runners.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.script import Script

_DESTINATION = "--test-reporter-destination=stdout"


class NodeTest(JavaScriptRunner):
    name = "node"
    command = COMMANDS["node"]
    test_paths = (*JavaScriptRunner.test_paths, *sources("*[-_]test", "test-*"))
    config_paths = ("node.config.json",)
    standalone_test = "import('node:test').then(({ test: specify }) => specifyCALL)"
    has_subtests = True

    def _node_options(self, script: Script) -> str:
        if self.gate.writes_report:
            return "''"
        return (
            rf'"--test-reporter=spec {_DESTINATION} --test-reporter \"$BONDSMITH_SHIMS/reporter.cjs\" {_DESTINATION}"'
        )


RUNNER = NodeTest
