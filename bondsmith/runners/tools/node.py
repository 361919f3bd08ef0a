"""Node's own test runner, node:test."""

from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.script import Script

_DESTINATION = "--test-reporter-destination=stdout"


class NodeTest(JavaScriptRunner):
    name = "node"
    command = r"\b(node|tsx)\b[^&|;\n]* --test(?![\w-])"
    tool = Tool(90, name, command, "node:test", "node --test", built_in=r"((c8|nyc) (.* )?)?(node|tsx) ")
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
