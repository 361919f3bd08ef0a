"""Jest."""

from bondsmith.runners.javascript.package import COMMANDS
from bondsmith.runners.javascript.runner import JavaScriptRunner, sources


class Jest(JavaScriptRunner):
    name = "jest"
    command = COMMANDS["jest"]
    test_paths = (*JavaScriptRunner.test_paths, *sources("jest[-.]*setup*", "setup-jest", "setupJest"))
    config_paths = ("jest.config.*", "jest.*.config.*", "jest-preset.*")
    dropped_variables = (*JavaScriptRunner.dropped_variables, "JEST_JASMINE", "JEST_WORKER_ID")
    standalone_test = "{ const specify = Reflect.get(globalThis, 'test'); specifyCALL }"
    junit_joiner = " "


RUNNER = Jest
