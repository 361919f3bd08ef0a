"""Has unittest's text runner report each test, with fail-fast off."""

import os
import re
import sys
import traceback
import unittest

from bondsmith_report import ALONE, BY_FILES, canaries, is_canary, put_off_status, record, write

OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addSubTest": "failed",
}
plain_run = unittest.TextTestRunner.run


def run(runner, suite):
    if not os.environ.pop("BONDSMITH_UNITTEST", None):  # a run that a test starts
        return plain_run(runner, suite)
    tests, make_result = list(tests_in(suite)), runner._makeResult
    if hasattr(suite, "subsuites"):  # Django's --parallel, which cannot pass a failure on without tblib
        suite = unittest.TestSuite(tests)
    runner.failfast, runner._makeResult = False, lambda: recording(make_result(), tests)
    if ALONE:
        suite = unittest.TestSuite(test for test in tests if is_canary(test.id()))
    if BY_FILES:
        suite = by_files.chosen(suite, list(tests_in(suite)) if ALONE else tests, tests_in, place)
    write("start")
    result = plain_run(runner, suite)
    write("end")
    canaries("hide")
    os.environ["BONDSMITH_UNITTEST"] = "1"
    if not result.wasSuccessful() or ((ALONE or BY_FILES == "part") and not result.testsRun):
        put_off_status(1)
        result.failures, result.errors, result.unexpectedSuccesses, result.testsRun = [], [], [], result.testsRun or 1
    return result


def tests_in(suite):
    if isinstance(suite, unittest.BaseTestSuite):
        for each in suite:
            yield from tests_in(each)
    else:
        yield suite


def recording(result, tests):
    def watch(method, plain):
        def add(test, *details):
            if method != "addSubTest" or details[-1]:
                for file, name, outcome in results_of(test, OUTCOMES[method], tests):
                    record(file, name, outcome, explain(details))
            return plain(test, *details)

        return add

    for method in OUTCOMES:
        setattr(result, method, watch(method, getattr(result, method)))
    if os.environ.get("BONDSMITH_HITS"):
        start = result.startTest
        result.startTest = lambda test: os.environ.update(BONDSMITH_TEST=place(test)[0]) or start(test)
    return result


def results_of(test, outcome, tests):
    if type(test).__name__ == "_ErrorHolder":  # setUpClass or setUpModule, which stands for all the tests under it
        scope = re.sub(r".*\((.*)\)", r"\1.", test.id())
        return [(*place(each), outcome) for each in tests if each.id().startswith(scope)]
    if type(test).__name__ == "_SubTest":
        return []  # a skipped one, whose test has a result of its own
    if type(test).__module__ == "unittest.loader":  # stands for a module that did not import
        return [(test._testMethodName, "", "broken" if outcome == "failed" else outcome)]
    return [(*place(test), outcome)]


def place(test):
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or ""), test._dt_test.name
    file = getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""
    return os.path.abspath(file), type(test).__name__ + "::" + test._testMethodName


def explain(details):
    """A traceback without unittest's own frames, or the reason for a skip."""
    if not (details and isinstance(details[-1], tuple)):
        return str(details[-1]) if details else ""
    text = "".join(traceback.format_exception(*details[-1]))
    own = re.escape(os.path.dirname(unittest.__file__))
    return re.sub(rf'  File "{own}.*\n(    .*\n)*', "", text)


def showing_canaries(load):
    def loading(*arguments, **options):
        canaries("show")
        return load(*arguments, **options)

    return loading


unittest.TextTestRunner.run = run
by_files = BY_FILES and __import__("bondsmith_unittest_files")
if os.environ.get("BONDSMITH_CANARIES"):
    for name in ("discover", "loadTestsFromName"):
        setattr(unittest.TestLoader, name, showing_canaries(getattr(unittest.TestLoader, name)))
