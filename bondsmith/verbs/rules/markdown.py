"""Reads what a Worker's Markdown says about files and acceptance criteria."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

_FENCED = re.compile(r"^ *(```+|~~~+).*?(?:^ *\1[`~]* *$|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"(#{1,6}) ")
_CRITERIA_TITLE = re.compile(r"(#{1,6} .*acceptance criteria.*|[*_]*acceptance criteria[*_: ]*)", re.IGNORECASE)
_ITEM = re.compile(r"( *)(?:[-*] |#{1,6} )?[*_]{0,2}(?:AC[- ]?(\d{1,6})\b|(\d{1,6})[.)](?!\d))(.*)", re.IGNORECASE)
_MENTION = re.compile(r"`([^`\n]{1,500})`( \(new\))?|([^\s`()\[\]\"']+)( \(new\))?")
_PLACE = re.compile(r"(::|:\d|#L\d).*")
_NOT_IN_A_PATH = re.compile(r"://|^[/~.]*/|^\.\w+$|[*<>{}$=|,:(]")

_ATX_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FENCE = re.compile(r"\s*(```+|~~~+)")


def _prose(text: str) -> str:
    return _FENCED.sub("", text)


def criteria(text: str) -> list[int]:
    """The numbers of the items under the title "Acceptance criteria". Items nested in them do not count."""
    items = [item for line in _criteria_lines(text) if (item := _ITEM.match(line)) and re.search(r"\w", item[4])]
    return [int(item[2] or item[3]) for item in items if len(item[1]) <= len(items[0][1])]


def _criteria_lines(text: str) -> Iterator[str]:
    depth = 0  # of the title, while under it
    for line in _prose(text).expandtabs(4).splitlines():
        heading = _HEADING.match(line)
        if not depth and _CRITERIA_TITLE.fullmatch(line.strip()):
            depth = len(heading[1]) if heading else 6
        elif heading and len(heading[1]) <= depth:
            depth = 0
        elif depth:
            yield line


def criterion_number(written: int | str) -> int | None:
    """From 3, "3" or "AC3"."""
    found = re.fullmatch(r"(?:AC[- ]?|#)?(\d{1,6})", str(written).strip(), re.IGNORECASE)
    return int(found[1]) if found else None


class RepoPathIndex:
    """The files of some repos, by every path that a person would use for them: any end of the whole one."""

    def __init__(self, files: Collection[str]) -> None:
        parts = [file.split("/") for file in files]
        self._ends = {"/".join(path[start:]) for path in parts for start in range(len(path))}
        self._folders = {folder for path in parts for folder in path[:-1]}
        self._suffixes = {PurePosixPath(file).suffix for file in files} - {""}

    def __contains__(self, path: str) -> bool:
        return path in self._ends

    def cited(self, text: str) -> list[str]:
        """The paths that the text gives as those of existing files. One followed by "(new)" is not among them."""
        paths = []
        for code, new_code, word, new_word in _MENTION.findall(_prose(text)):
            path = _PLACE.sub("", code or word.strip("*_").rstrip(".,;:!?*_")).removeprefix("./")
            if not (new_code or new_word) and (code or "/" in path or path in self) and self._names_a_file(path):
                paths.append(path)
        return list(dict.fromkeys(paths))

    def _names_a_file(self, path: str) -> bool:
        """`cart.total`, `text/html` and `pytest tests/test_a.py` are no citations, though they look like paths."""
        if path in self:
            return True
        folder, slash, _ = path.partition("/")
        if _NOT_IN_A_PATH.search(path) or (" " in path and folder not in self._folders):
            return False
        suffix = PurePosixPath(path).suffix
        return suffix in self._suffixes or bool(slash and suffix and folder in self._folders)


def _headings(text: str) -> Iterator[tuple[str, re.Match[str] | None]]:
    """Each line, and the heading that it is. A comment in a block of code is none."""
    fence = ""
    for line in text.splitlines():
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        yield line, None if fence else _ATX_HEADING.match(line)


def section(text: str, title: str) -> str:
    """The text under the first heading that has the title in it. The document's own title does not count."""
    lines, depth, words = [], 0, re.compile(rf"(?<!\w){re.escape(title)}", re.IGNORECASE)
    for line, heading in _headings(text):
        if not depth:
            depth = len(heading[1]) if heading and heading[1] != "#" and words.search(heading[2]) else 0
        elif not heading:
            lines.append(line)
        elif len(heading[1]) <= depth:
            break
    return "\n".join(lines).strip()
