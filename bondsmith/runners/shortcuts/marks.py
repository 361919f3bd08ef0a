"""Which comments and attributes turn a check off, or say that work is left."""

import re

from bondsmith.facts.shortcuts import MarkKind

_SUPPRESSION = (
    r"(?i:noqa)\b|(type|pyright|ty|pyrefly|ruff): ?ignore|mypy: ?(ignore-errors|disable-error-code)|pyre-(ignore|fixme)"
    r"|(pylint|pytype): ?(disable|skip-file)|(?i:pragma:? ?no ?(cover|branch))|nosec\b|nosemgrep\b|NOSONAR\b"
    r"|(eslint|oxlint|tslint)[-:]disable|(biome|deno-lint|deno-coverage)-ignore|@ts-(ignore|expect-error|nocheck)"
    r"|\$Flow(FixMe|ExpectedError)|(istanbul|[cv]8) ignore|node:coverage (ignore|disable)|Stryker disable"
    r"|nolint\b|lint:(file-)?ignore|revive:disable|coverage:ignore|(LCOV|GRCOV)_EXCL_(LINE|START)"
)
_ATTRIBUTE = r"(allow|expect)\(|coverage\(off|tarpaulin(::skip|_include)|mutants::skip"
_TODO = r"(TODO|FIXME|XXX|HACK)\b"
SIGN = re.compile(rf"{_SUPPRESSION}|{_TODO}|(?i:todo|fixme)[:(]|#!?\[.*({_ATTRIBUTE})".encode())  # of a line with one
_OPENING = r"(^|#|//|/\*|;)[\s*/!#]*"  # a tool reads only what a comment begins with
_IN_COMMENT: dict[MarkKind, re.Pattern[str]] = {
    "suppression": re.compile(rf"{_OPENING}((ruff|flake8): ?)?({_SUPPRESSION})"),
    "todo": re.compile(rf"{_OPENING}@?({_TODO}|(?i:todo|fixme)[:(])|\s{_TODO}[:(]"),
}


def in_comment(line: str) -> list[MarkKind]:
    return [kind for kind, pattern in _IN_COMMENT.items() if pattern.search(line)]


def is_suppression(attribute: str) -> bool:
    return bool(re.match(rf"#!?\[((cfg_attr|cfg)\(.*\b)?({_ATTRIBUTE})", attribute.replace(" ", "")))
