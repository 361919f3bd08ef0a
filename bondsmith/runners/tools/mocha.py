"""Mocha."""

from bondsmith.runners.languages.javascript.packages import Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.script import Script


class Mocha(JavaScriptRunner):
    name = "mocha"
    command = r"(?<![\w.@-])(_|ts-)?mocha(?![\w/-]|\.(?!js\b))"
    tool = Tool(30, name, command, "mocha", "mocha")
    test_paths = (
        *JavaScriptRunner.test_paths,
        "/specs/",
        *sources("*[-_]test", "*[-_]spec", "*.tests", "*.mocha", "tests", "spec", "mocha[-.]*", "setup-mocha"),
    )
    config_paths = (".mocharc*", "*.mocharc.*", "mocha.opts")
    manifest_keys = ("mocha",)
    dropped_variables = (*JavaScriptRunner.dropped_variables, "MOCHA_OPTIONS", "MOCHA_WORKER_ID")
    start_error = r"(?:ERROR:|Exception during run:)\S* (.*\n\s+at .*)"
    standalone_test = (
        "{ const specify = Reflect.get(globalThis, 'it') || Reflect.get(globalThis, 'test'); specifyCALL }"
    )
    canary_needs_only = False
    junit_joiner = " "

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_mocha.cjs", "preload.cjs")
        self._start_every_node_with(script)

    def _junit_title(self, case: Case) -> str:
        """The xunit reporter keeps the suites in `classname`, and mocha-junit-reporter has them in `name`."""
        title = super()._junit_title(case)
        return title if title.endswith(case.group) else f"{case.group} {title}"


RUNNER = Mocha
