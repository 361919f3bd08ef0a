"""Which tests a run is asked for, and what its shims say that they did about that.

A shim appends a word to $BONDSMITH_NOTES each time that the Gate's command starts the runner. With no word, the run is
taken to be the whole suite in the command's own order, in which any test file may have had a hand in any result.
"""

from dataclasses import dataclass
from typing import NamedTuple

NOTES_SUFFIX, LISTING_SUFFIX, HITS_SUFFIX = ".notes", ".listing", ".hits"  # of the files beside the report
PLAIN_SUFFIX = ".bondsmith-plain"  # of a rewritten file's true form
NO_TEST = "bondsmith_no_test"  # a name to select by, so that all is loaded or built and nothing runs
EXPECTED_TO_FAIL = "xfail"  # the output of a listed test that is marked so, and counts as skipped if it fails

PART = "part"  # it left out tests that are not in `files`
APART = "apart"  # no other test could be reached by the files of `apart`, and the runner was left as it was
SHARED = "shared"  # it cannot say that
MOVED = "moved"  # for that, it ran their tests in another order or process than the command would
LEAKED = "leaked"  # and they left something behind, which a later test would have met
STATEFUL = "stateful"  # the other tests left something behind, so what one does may depend on those before it


class Insertion(NamedTuple):
    """Where a canary is in its file, in bytes."""

    file: str
    start: int
    end: int


@dataclass(frozen=True)
class Selection:
    """By default, all tests. Paths are from the repo's root, and may name files that are not there or hold no test."""

    canaries: tuple[str, ...] = ()  # the tokens of those in the tree
    only_canaries: bool = False  # where the runner can be told so
    only: tuple[str, ...] = ()  # or only the tests with one of these words in their name
    hidden: tuple[Insertion, ...] = ()  # the canaries that only the runner is to see, and no other step of the command
    files: tuple[str, ...] | None = None  # of the tests that the command would run, only those in these files
    lists: bool = (
        False  # the others are loaded all the same, and written to $BONDSMITH_LISTING, as any sure skip may be
    )
    apart: tuple[str, ...] | None = None  # all tests run, the others before these files load or in another process
    rewritten: bool = False  # the tree has probes or a mutant, which write to $BONDSMITH_HITS
    plain: tuple[str, ...] = ()  # the rewritten files that only the runner is to see. The true form is beside each
    in_order: bool = False  # a run of its own, for which one that kept files apart does not answer
