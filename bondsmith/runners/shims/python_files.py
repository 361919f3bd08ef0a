"""What the pytest and unittest shims share about a run of some files, and a run that keeps some files apart."""

import json
import os
import sys

from bondsmith_report import append
from bondsmith_state import CHECKOUT, Snapshot, file_of, modules

NOTES, LISTING = (os.environ.get(name, os.devnull) for name in ("BONDSMITH_NOTES", "BONDSMITH_LISTING"))
WRITES = os.O_WRONLY | os.O_RDWR


def read(name):
    with open(os.path.join(os.path.dirname(__file__), name)) as file:
        return json.load(file)


def in_checkout(paths):
    return None if paths is None else {CHECKOUT + path for path in paths}


ASKED = read("files.json")
FILES, APART, LISTS = in_checkout(ASKED["files"]), in_checkout(ASKED["apart"]), ASKED["lists"]
ONLY_TESTS = in_checkout(read("only_tests.json"))  # those of APART that are not also code
noted = set()


def note(word):
    if word not in noted:
        noted.add(word)
        append(NOTES, word + "\n")


def write_listing(tests):
    """Takes each test's file and name, whether it is sure to be skipped, and whether it is expected to fail."""
    lines = (
        [file, [name], "skipped" if skips else "passed", "xfail" if fails else ""] for file, name, skips, fails in tests
    )
    append(LISTING, "".join(json.dumps(line) + "\n" for line in ("start", *lines, "end")))


class Order:
    """Watches one run: first the other tests, and then those of APART."""

    def __init__(self):
        self.is_late, self.opened, self.runner, self.state = False, set(), Snapshot(), Snapshot()
        self.is_over = False
        if ONLY_TESTS:
            sys.addaudithook(self.hear)

    def hear(self, event, given, fspath=os.fspath, absolute=os.path.abspath):
        if event == "open" and not self.is_over and isinstance(given[0], (str, os.PathLike)):
            try:
                path = absolute(fspath(given[0]))
            except (OSError, TypeError):  # its folder is gone
                return
            if not (self.is_late or given[2] & WRITES):
                self.opened.add(path)
            elif self.is_late and given[2] & WRITES and path in self.opened and not path.endswith(".pyc"):
                note("leaked")

    def waits(self, file):
        """Whether a file is not to be loaded yet."""
        if self.is_late or file in APART:
            return not self.is_late
        if any(file.endswith(os.sep + path) for path in ASKED["apart"]):  # it may be a copy
            note("shared")
        return False

    def others_begin(self, files):
        """What the tests of these files keep in their own modules is nothing to any other."""
        self.runner.add_runners()
        self.state.add_project(leaving_out=files)

    def others_end(self):
        seen = self.opened | {file_of(module) for module in modules().values()}
        note("shared" if self.runner.has_changed() or not ONLY_TESTS.isdisjoint(seen) else "apart")
        if self.state.has_changed():
            note("stateful")
        self.is_late, self.state = True, Snapshot()

    def remember(self):
        self.state.add_project(leaving_out=ONLY_TESTS).add_libraries()

    def end(self):
        self.is_over = True
        if self.state.has_changed():
            note("leaked")
