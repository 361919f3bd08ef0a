"""Jest."""

from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.script import Script


class Jest(JavaScriptRunner):
    name = "jest"
    command = r"(?<![\w.@-])jest(?![\w-])|\b(react-scripts|craco) test\b"
    tool = Tool(20, name, command, "@jest/globals", "jest")
    test_paths = (*JavaScriptRunner.test_paths, *sources("jest[-.]*setup*", "setup-jest", "setupJest"))
    config_paths = ("jest.config.*", "jest.*.config.*", "jest-preset.*")
    manifest_keys = ("jest",)
    dropped_variables = (*JavaScriptRunner.dropped_variables, "JEST_JASMINE", "JEST_WORKER_ID")
    narrows = lists = True
    standalone_test = "{ const specify = Reflect.get(globalThis, 'test'); specifyCALL }"
    junit_joiner = " "

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_jest_files.cjs", "jest_files.cjs")
        script.carry("javascript_preload.cjs", "preload.cjs")
        script.carry("javascript_jest.cjs", "reporter.cjs")
        self._start_every_node_with(script)


RUNNER = Jest
