"""Finds keys by their shape alone: a vendor's token, or the body of a private key.

The rules are Kingfisher's, which has several hundred. They take half a second to load, so they are asked only about
text with a word that looks random. A few loose shapes of our own also find the keys that Workers meet most, when one
is cut short or of a new length.
"""

import re
import string
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

PRIVATE_KEY = b"PRIVATE KEY"
MIN_RANDOM_LENGTH = 20
MIN_DIFFERENT_CHARACTERS = 10
# Each starts with fixed text, which `re` finds many times faster than a choice.
_LOOSE = tuple(
    re.compile(shape)
    for shape in (
        rb"sk-(?:(?<![A-Za-z0-9]sk-)|(?<=\\[nt]sk-))(?:ant-|proj-|or-|svcacct-|(?=[A-Za-z0-9]{32}))[\w-]{16,}",
        rb"gh[pousr]_[A-Za-z0-9]{30,}",
        rb"github_pat_\w{30,}",
        rb"AKIA[A-Z0-9]{16}",
        rb"AIza[\w-]{35}",
    )
)
# These are worth hiding, and too usual in tests and docs to hold a commit. The group is the key.
_DOUBTFUL = (
    re.compile(rb"(eyJ(?:(?<![\w-]eyJ)|(?<=\\[nt]eyJ))[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,})"),
    re.compile(rb"=(?:(?<=_KEY=)|(?<=_TOKEN=)|(?<=_SECRET=)|(?<=PASSWORD=))(?=[\w+/.-]{0,64}\d)([\w+/=.-]{16,})"),
)
_DOUBTFUL_RULES = re.compile(r"generic|jwt|curl")
_PEM_BODY = re.compile(rb"(?<=[A-Z] )PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){0,8000})", re.DOTALL)
_PEM_LINE = re.compile(rb"(?:\\[nr])*([A-Za-z0-9+/=]{40,})")
_WORD_BYTES = (string.ascii_letters + string.digits + "_+-").encode()
_IN_WORD = bytes(ord("w") if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_CHANGE_OF_CASE = re.compile(rb"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9]|[A-Z][a-z])|[0-9](?=[A-Za-z])")
_HASH = re.compile(rb"(?:(?<![=:\"'])(?<![=:] )[0-9a-f]+|sha\d+-\S+)(?![\w-])")
_TEST_NAME = re.compile(rb"(?i:test|check)_?[0-9a-f]{,20}(?![\w-])")  # such as a canary's
# The folder of a Gate's checkouts and the program that cargo builds, which most runs print. The group is the name.
_NAME_AND_HASH = re.compile(rb"(?:(?<=/repos/)|(?<=/deps/))([\w-]+)-(?:[0-9a-f]{12}(?=/checkouts/)|[0-9a-f]{16}\))")
# Many rules want a space or a quote around a key. The offsets stay the same.
_PUNCTUATION = bytes.maketrans(b"\0()[]{}<>,&", b" " * 11)
_SEPARATORS = ((rb"\n", b" \n"), (rb"\r", b"  "), (rb"\t", b"  "), (b"\\", b" "), (b". ", b"  "), (b".\n", b" \n"))
_loading = threading.Lock()


class Key(NamedTuple):
    start: int
    end: int
    is_sure: bool  # it is no mere example, and no kind that is often harmless


def find_keys(data: bytes) -> list[Key]:
    """Returns where keys lie, in order. They may overlap."""
    keys = [Key(*found.span(), _is_no_example(found[0])) for shape in _LOOSE for found in shape.finditer(data)]
    keys += (Key(*found.span(1), False) for shape in _DOUBTFUL for found in shape.finditer(data))
    for body in _PEM_BODY.finditer(data) if PRIVATE_KEY in data else ():
        lines = _PEM_LINE.finditer(data, *body.span(1))
        keys += (Key(*line.span(1), _is_no_example(line[1])) for line in lines)
    if _has_random_word(data):
        keys += _by_rules(data)
    return sorted(keys)


def looks_random(word: bytes) -> bool:
    """Whether it changes between small letters, capitals and digits more often than a name does."""
    sample = word[:200]
    return len(_CHANGE_OF_CASE.findall(sample)) >= max(4, len(sample) // 8)


def _is_no_example(key: bytes) -> bool:
    return len(set(key[-24:])) >= MIN_DIFFERENT_CHARACTERS and b"example" not in key.lower()


def _has_random_word(data: bytes) -> bool:
    marks, end = data.translate(_IN_WORD) + b" ", 0
    while (start := marks.find(b"w" * MIN_RANDOM_LENGTH, end)) >= 0:
        end = marks.index(b" ", start)
        word = hashed[1] if (hashed := _NAME_AND_HASH.match(data, start)) else data[start:end]
        is_known = _HASH.match(data, start) or _TEST_NAME.match(data, start)
        if len(word) >= MIN_RANDOM_LENGTH and not is_known and looks_random(word):
            return True
    return False


def _by_rules(data: bytes) -> Iterator[Key]:
    spaced = data.translate(_PUNCTUATION)
    for written, read in _SEPARATORS:
        spaced = spaced.replace(written, read)
    with _loading:
        scanner = _scanner()
    # The first space keeps it from reading the text as UTF-16, which would move the offsets.
    for found in scanner.scan(b" " + spaced):
        start, end = found.location["start_offset"] - 1, found.location["end_offset"] - 1
        if found.visible and found.confidence != "low" and PRIVATE_KEY not in data[start:end]:
            yield Key(start, end, _is_no_example(data[start:end]) and not _DOUBTFUL_RULES.search(found.rule_id))


@cache
def _scanner() -> "Scanner":
    """Returns a scanner that only matches text. It is never asked to try a key, which would use the network."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
