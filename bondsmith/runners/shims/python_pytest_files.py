"""pytest plug-ins: one runs only some files, and one loads some files only once all other tests have run."""

import os

import pytest
from bondsmith_files import APART, FILES, LISTS, Order, note, write_listing
from bondsmith_report import is_canary
from bondsmith_state import Snapshot, is_in_project

FILES_FOR_ONE_PROCESS = 8


def register(config):
    if FILES is not None:
        config.pluginmanager.register(Part(config))
    elif APART is not None:
        config.pluginmanager.register(Apart(config))


def file_of(node):
    return str(getattr(node, "path", None) or node.fspath)


def is_file(collector):
    """Whether it can be passed over. pytest gives up if it does not find a test that its arguments name."""
    named = any("::" in str(each) for each in collector.config.args)
    return isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package) and not named


def empty(collector):
    from _pytest.reports import CollectReport

    return CollectReport(collector.nodeid, "passed", None, [])


def is_sure_to_skip(item):
    conditions = (mark.args or [mark.kwargs.get("condition", True)] for mark in item.iter_markers("skipif"))
    by_unittest = (getattr(getattr(item, name, None), "__unittest_skip__", False) for name in ("cls", "function"))
    return bool(item.get_closest_marker("skip")) or any(
        each is True for group in (*conditions, by_unittest) for each in group
    )


class Part:
    def __init__(self, config):
        note("part")
        if len(FILES) <= FILES_FOR_ONE_PROCESS and getattr(config.option, "numprocesses", None):
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
        for plugin in filter(None, [config.pluginmanager.get_plugin("_cov")]):
            plugin.options.cov_fail_under, plugin.options.cov_report = 0, {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector):
        if not LISTS and is_file(collector) and file_of(collector) not in FILES:
            return empty(collector)
        return None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config, items):
        yield
        if LISTS and getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0":
            others = (
                item
                for item in items
                if (file_of(item) not in FILES or is_sure_to_skip(item)) and not is_canary(item.name)
            )
            write_listing(
                (file_of(item), item.nodeid.partition("::")[2], is_sure_to_skip(item), item.get_closest_marker("xfail"))
                for item in others
            )
        items[:] = [item for item in items if file_of(item) in FILES or is_canary(item.name)]


class Apart:
    """Under xdist the workers run the other tests, and the process that leads them runs those that waited."""

    def __init__(self, config):
        self.config, self.order, self.waiting = config, Order(), []
        self.is_worker, self.leads, self.shared_fixtures = hasattr(config, "workerinput"), False, set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector):
        if not is_file(collector):
            return None
        if self.order.waits(file_of(collector)):
            note("moved")
            self.waiting.append(collector)
        elif not self.leads or file_of(collector) in APART:
            return None
        return empty(collector)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session):
        self.order.others_begin(
            {file_of(item) for item in getattr(session, "items", ()) if isinstance(item, pytest.Function)}
        )
        self.order.runner.add(self.hooks)
        if (yield).excinfo or self.config.option.collectonly:
            return
        if any(file_of(item) in APART for item in getattr(session, "items", ())):
            note("shared")
        self.order.others_end()
        self.leads = self.config.pluginmanager.has_plugin("dsession")
        # After a failure the command is run again as it is. What is loaded now could only alter this run's report.
        if not (self.is_worker or session.testsfailed) and (self.waiting or (self.leads and APART)):
            self.run(session, self.collect_anew(session) if self.leads else self.collect(session))
        self.order.end()

    def hooks(self):
        callers = vars(self.config.pluginmanager.hook).values()
        return {id(each): None for caller in callers for each in getattr(caller, "get_hookimpls", tuple)()}

    def collect(self, session):
        self.shared_fixtures = {name for item in session.items for name in getattr(item, "fixturenames", ())}
        self.order.remember()
        self.order.state.add(self.hooks)
        items = [item for collector in self.waiting for item in session.genitems(collector)]
        self.config.hook.pytest_collection_modifyitems(session=session, config=self.config, items=items)
        session.items += items
        session.testscollected += len(items)
        return items

    def collect_anew(self, session):
        count = session.testscollected
        items = list(session.perform_collect())
        session.testscollected = count + len(items)
        self.order.remember()
        return items

    def run(self, session, items):
        for item, following in zip(items, [*items[1:], None]):  # noqa: B905
            self.config.hook.pytest_runtest_protocol(item=item, nextitem=following)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        """Watches the value of a fixture that the tests of several files are given."""
        outcome = yield
        is_shared = not self.order.is_late or fixturedef.argname in self.shared_fixtures
        if fixturedef.scope in ("session", "package") and is_shared and not outcome.excinfo:
            file = getattr(getattr(fixturedef.func, "__code__", None), "co_filename", "")
            if is_in_project(os.path.abspath(file)):
                value, word = Snapshot(), "leaked" if self.order.is_late else "stateful"
                is_whole = value.add_inside(outcome.get_result())
                fixturedef.addfinalizer(lambda: (is_whole and not value.has_changed()) or note(word))
