"""Decides whether a Task's own tests may judge another solution of it.

They may if they use no word of the solution that a Worker could not know: each word that both they and the changed
code have must be in what the Task says, or in those files as they were. That covers names, paths and messages.
Comments and prose count only where a test may read them.
"""

import keyword
import re
from collections.abc import Iterable, Iterator

from bondsmith.base.text import named
from bondsmith.facts.kinds import Harmless
from bondsmith.gather.split import Split
from bondsmith.runners.kinds.places import Places
from bondsmith.runners.remarks import may_read_remarks, without_remarks

_WORD = re.compile(r"[^\W\d]\w*")
_OF_LANGUAGES = frozenset(keyword.kwlist) | frozenset(
    """self cls int str float bool list dict tuple len range py
    const let var function export default new this null undefined true false throw require module exports js ts
    func package nil err error string go fn pub use mod mut crate super rs""".split()  # noqa: SIM905
)


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def why_unfair(split: Split, told: Iterable[str]) -> str:
    """Returns "" if the tests that the change adds or edits are fair to a Worker that was `told` these texts."""
    if not (tests := [path for path in split.test_files if path in split.new]):
        return "the original changed no test file"
    asked = " ".join(_without_remarks(split, path) for path in tests)
    code = [path for path in split.code_files if path in split.new]
    shared = _words([asked]) & _words(_within_reach(split, code, asked))
    before = [path for path in (*split.code_files, *split.test_files) if path in split.old]
    known = _words(f"{path} {split.old.text(path)}" for path in before) | _words(told) | _OF_LANGUAGES
    known |= _words(folder for path in code if split.old.is_folder(folder := path.rpartition("/")[0]))
    return f"its tests use {named(untold)}, which the Task does not name" if (untold := sorted(shared - known)) else ""


def _without_remarks(split: Split, path: str) -> str:
    readers = split.suite.readers(path)
    return without_remarks(readers[0], path, split.new) if readers else split.new.text(path)


def _within_reach(split: Split, paths: Iterable[str], tests: str) -> Iterator[str]:
    """Yields what tests with this text could learn of these changed files."""
    places, reads_remarks = Places(split.new), may_read_remarks(tests)
    for path in paths:
        text, stem = split.new.text(path), path.rpartition("/")[2].partition(".")[0]
        is_prose = places.of(path) is Harmless.PROSE
        if reads_remarks or (stem in tests if is_prose else may_read_remarks(text)):
            yield f"{path} {text}"
        elif not is_prose:
            yield f"{path} {_without_remarks(split, path)}"
