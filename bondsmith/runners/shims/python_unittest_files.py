"""Has unittest run only some files, or load some files only once all other tests have run."""

import os
import sys
import unittest
from fnmatch import fnmatch
from functools import partial

from bondsmith_files import APART, FILES, LISTS, Order, note, write_listing
from bondsmith_report import is_canary

plain_find, plain_discover = unittest.TestLoader._find_test_path, unittest.TestLoader.discover
searches, waiting = {}, []  # each way in which tests were looked for, and the files that were passed over
order, is_searching = None, False


def is_outermost():
    return bool(os.environ.get("BONDSMITH_UNITTEST")) or (order and order.is_late and is_searching)


def find(loader, path, pattern, *more, **options):
    if is_outermost() and os.path.isfile(path) and fnmatch(os.path.basename(path), pattern):
        if FILES is not None and not LISTS and path not in FILES:
            note("part")
            return None, False
        if order and is_searching and order.waits(path):
            note("moved")
            waiting.append(path)
            return None, False
    return plain_find(loader, path, pattern, *more, **options)


def discover(loader, *given, **options):
    """Keeps the means to search again. Django's own search also chooses tests by their tags, and sorts them."""
    global order, is_searching
    if is_searching or not is_outermost():
        return plain_discover(loader, *given, **options)
    order, caller = order or Order(), sys._getframe()
    while caller and not (caller.f_code.co_name == "run_tests" and "test_labels" in caller.f_locals):
        caller = caller.f_back
    if caller and hasattr(caller.f_locals.get("self"), "build_suite"):
        searches["django"] = partial(caller.f_locals["self"].build_suite, caller.f_locals["test_labels"])
    else:
        searches[len(searches)] = partial(plain_discover, loader, *given, **options)
    is_searching = True
    try:
        return plain_discover(loader, *given, **options)
    finally:
        is_searching = False


def chosen(suite, tests, tests_in, place):
    """Returns what to run in place of a suite. `tests` are those in it, and gains any that are loaded later."""
    if FILES is not None:
        note("part")
        if LISTS:
            others = (test for test in tests if not is_chosen(test, place) or is_sure_to_skip(test))
            expected = "__unittest_expecting_failure__"
            write_listing(
                (*place(test), is_sure_to_skip(test), is_marked(test, expected)) for test in others if is_loaded(test)
            )
        return unittest.TestSuite(test for test in tests if is_chosen(test, place))
    return suite if APART is None else partial(run_in_turn, suite, tests, tests_in, place)


def is_chosen(test, place):
    return not is_loaded(test) or place(test)[0] in FILES or is_canary(test.id())


def is_loaded(test):
    return type(test).__module__ != "unittest.loader"


def is_sure_to_skip(test):
    return is_marked(test, "__unittest_skip__")


def is_marked(test, mark):
    method = getattr(test, getattr(test, "_testMethodName", ""), None)
    return any(getattr(each, mark, False) for each in (type(test), method))


def run_in_turn(suite, tests, tests_in, place, result):
    global order, is_searching
    order = order or Order()
    if order.is_over or any(place(test)[0] in APART for test in tests if is_loaded(test)):
        note("shared")
    order.others_begin({place(test)[0] for test in tests if is_loaded(test) and not hasattr(test, "_dt_test")})
    suite(result)
    order.others_end()
    if waiting and result.wasSuccessful():  # or else what is loaded now could only alter the report
        order.remember()
        early, is_searching = {test.id() for test in tests}, True
        try:
            late = [test for search in searches.values() for test in tests_in(search()) if test.id() not in early]
        finally:
            is_searching = False
        tests += late
        result._previousTestClass = None  # it has been torn down
        unittest.TestSuite(late)(result)
        waiting.clear()
    order.end()


unittest.TestLoader._find_test_path = find
if APART is not None:
    unittest.TestLoader.discover = discover
