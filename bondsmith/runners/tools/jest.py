"""Jest."""

from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources


class Jest(JavaScriptRunner):
    name = "jest"
    command = r"(?<![\w.@-])jest(?![\w-])|\b(react-scripts|craco) test\b"
    tool = Tool(20, name, command, "@jest/globals", "jest")
    test_paths = (*JavaScriptRunner.test_paths, *sources("jest[-.]*setup*", "setup-jest", "setupJest"))
    config_paths = ("jest.config.*", "jest.*.config.*", "jest-preset.*")
    dropped_variables = (*JavaScriptRunner.dropped_variables, "JEST_JASMINE", "JEST_WORKER_ID")
    standalone_test = "{ const specify = Reflect.get(globalThis, 'test'); specifyCALL }"
    junit_joiner = " "


RUNNER = Jest
