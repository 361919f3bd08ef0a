"""A pytest plug-in: reports each test, turns fail-fast off, and selects the canary."""

import os

import pytest
from bondsmith_report import ALONE, BY_FILES, RESULTS, canaries, is_canary, put_off_status, record, write

TESTS_FAILED, NO_TESTS = 1, 5


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests():
    if "BONDSMITH_PYTEST" in os.environ:
        canaries("show")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    added = os.environ.pop("BONDSMITH_PYTEST", None)
    if added is not None or hasattr(config, "workerinput"):
        config.option.maxfail, config.option.continue_on_collection_errors = 0, True
        config.pluginmanager.register(Selector())
        if BY_FILES:
            __import__("bondsmith_pytest_files").register(config)
    if added is not None:  # a pytest that a test starts is left as it would be without Bondsmith
        os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "").replace(added, "")
        config.add_cleanup(lambda: os.environ.update(BONDSMITH_PYTEST=added))
        config.add_cleanup(lambda: canaries("hide"))
        config.pluginmanager.register(Recorder(str(config.rootdir)))
        if getattr(config.option, "xmlpath", None) == RESULTS + ".xml":
            config.option.xmlpath = None


class Selector:
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config, items):
        own = [item for item in items if is_canary(item.name)]
        yield
        if config.option.keyword or config.option.markexpr:
            items.extend(item for item in own if item not in items)
        if ALONE:
            items[:] = [item for item in items if item in own]


class Recorder:
    def __init__(self, root):
        self.root, self.interrupted, self.failed = root, False, False

    def pytest_sessionstart(self):
        write("start")

    def pytest_collectreport(self, report):
        if not report.passed:
            self.record(report, "broken" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report):
        is_subtest = hasattr(report, "context")
        if report.failed or (not is_subtest and (report.skipped or (report.passed and report.when == "call"))):
            self.record(report, report.outcome)

    def record(self, report, outcome):
        file, _, name = report.nodeid.partition("::")
        self.failed = self.failed or report.failed
        output = "" if report.passed else report.longreprtext
        record(os.path.normpath(os.path.join(self.root, file)), "" if outcome == "broken" else name, outcome, output)

    def pytest_keyboard_interrupt(self):
        self.interrupted = True

    def pytest_internalerror(self):
        self.interrupted = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        if not self.interrupted:
            write("end")
            is_part = ALONE or BY_FILES == "part"
            if (session.exitstatus == TESTS_FAILED and self.failed) or (session.exitstatus == NO_TESTS and is_part):
                put_off_status(session.exitstatus)
                session.exitstatus = 0
