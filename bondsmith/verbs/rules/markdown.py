"""Reads Markdown: its sections, its acceptance criteria, and the files that it cites.

markdown-it decides what is a heading, code or HTML. The patterns here only read the prose that is left.
"""

import re
from collections.abc import Collection, Iterator
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CRITERIA_TITLE = re.compile(r"[*_]*acceptance criteria[*_: ]*", re.IGNORECASE)
_CRITERION = re.compile(r"( *)(?:[-*] )?[*_]{0,2}(?:AC[- ]?(\d{1,6})\b|(\d{1,6})[.)](?!\d))(.*)", re.IGNORECASE)
_WORD = re.compile(r"([^\s`()\[\]\"']+)( \(new\))?")
_PLACE = re.compile(r"(::|:\d|#L\d).*")
_NOT_IN_A_PATH = re.compile(r"://|^[/~.]*/|^\.\w+$|[*<>{}$=|,:(]")
_MAX_PATH_LENGTH = 500


def _parser(inline: bool) -> "MarkdownIt":
    """Makes a parser that leaves emphasis and links as text, so that a path such as `src/__init__.py` stays whole.

    Threads cannot share one: it compiles its rules at first use, with no lock.
    """
    from markdown_it import MarkdownIt  # slow to load, and most commands read no Markdown

    return MarkdownIt().disable(["emphasis", "link", "image", "reference"] if inline else ["inline"])


def split_front_matter(text: str) -> tuple[str | None, str]:
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


def _body(text: str) -> str:
    return split_front_matter(re.sub(r"\r\n?", "\n", text))[1]


class _Line(NamedTuple):
    text: str  # of a heading, only its words
    heading: int = 0  # its level
    fenced: bool = False


def _lines(text: str) -> list[_Line]:
    """The lines that a reader sees: no front matter, HTML comment, horizontal rule or heading's underline."""
    body = _body(text)
    source, tokens = body.split("\n"), _parser(inline=False).parse(body)
    lines: list[_Line] = []
    done = 0
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "heading_open" and not source[start].lstrip().startswith(">"):
            block = [_Line(_HTML_COMMENT.sub("", tokens[index + 1].content), heading=int(token.tag[1]))]
        elif token.type == "fence":
            block = [_Line(line, fenced=True) for line in source[start:end]]
        elif token.type in ("html_block", "hr"):
            block = list(map(_Line, _HTML_COMMENT.sub("", token.content).splitlines()))
        else:
            continue
        lines += [*map(_Line, source[done:start]), *block]
        done = end
    return [*lines, *map(_Line, source[done:])]


def first_line(text: str) -> str:
    """A text's first line, without the #s of a heading."""
    line = text.strip().partition("\n")[0]
    tokens = _parser(inline=False).parse(line)
    return tokens[1].content if tokens and tokens[0].type == "heading_open" else line


def split_title(text: str) -> tuple[str, str]:
    """The top-level heading that a document opens with, if it does, and the rest."""
    body = _body(text)
    tokens = _parser(inline=False).parse(body)
    if tokens and tokens[0].tag == "h1" and tokens[0].map:
        return tokens[1].content, "\n".join(body.split("\n")[tokens[0].map[1] :]).strip()
    return "", text


def code_in(text: str) -> Iterator[str]:
    """The content of each block and span of code."""
    for block in _parser(inline=True).parse(text):
        tokens = block.children or [block]
        yield from (token.content for token in tokens if token.type in ("fence", "code_block", "code_inline"))


def section(text: str, title: str) -> str:
    """The text under the first heading that has the title in it. The document's own title does not count."""
    lines, depth, words = [], 0, re.compile(rf"(?<!\w){re.escape(title)}", re.IGNORECASE)
    for line in _lines(text):
        if not depth:
            depth = line.heading if line.heading > 1 and words.search(line.text) else 0
        elif not line.heading:
            lines.append(line.text)
        elif line.heading <= depth:
            break
    return "\n".join(lines).strip()


def criteria(text: str) -> list[int]:
    """The numbers of the items under the title "Acceptance criteria". Items nested in them do not count."""
    return [number for number, _ in worded_criteria(text)]


def worded_criteria(text: str) -> list[tuple[int, list[str]]]:
    """Each criterion's number and words, with those of the lines that go on from it or are nested in it."""
    found: list[tuple[int, list[str]]] = []
    indent, goes_on = None, False
    for line in _criteria_lines(text):
        item = _CRITERION.match(line)
        if item and re.search(r"\w", item[4]) and (indent is None or len(item[1]) <= indent):
            indent = len(item[1]) if indent is None else indent
            found.append((int(item[2] or item[3]), line[item.start(4) :].split()))
            goes_on = True
        elif goes_on := bool(found and line.strip() and (goes_on or line[0].isspace()) and line[0] != "#"):
            found[-1][1].extend(line.split())
    return found


def _criteria_lines(text: str) -> Iterator[str]:
    depth = 0  # of the title, while under it
    for line in (line for line in _lines(text) if not line.fenced):
        is_title = _CRITERIA_TITLE.search if line.heading else _CRITERIA_TITLE.fullmatch
        if 0 < line.heading <= depth:
            depth = 0
        if depth:
            yield line.text.expandtabs(4)
        elif is_title(line.text.strip()):
            depth = line.heading or 6


def criterion_number(written: int | str) -> int | None:
    """Reads a number from 3, "3" or "AC3"."""
    found = re.fullmatch(r"(?:AC[- ]?|#)?(\d{1,6})", str(written).strip(), re.IGNORECASE)
    return int(found[1]) if found else None


def _mentions(text: str) -> Iterator[tuple[str, bool]]:
    """Each span of code and each other word that "(new)" does not follow, and whether it is code."""
    parser = _parser(inline=True)
    for block in parser.parse(_body(text)):
        if block.type == "html_block":
            block = parser.parseInline(_HTML_COMMENT.sub("", block.content))[0]
        tokens = block.children or []
        for token, following in zip_longest(tokens, tokens[1:]):
            if token.type == "text":
                words = (word for word, new in _WORD.findall(token.content) if not new)
                yield from ((word.strip("*_").rstrip(".,;:!?*_"), False) for word in words)
            elif token.type == "code_inline" and not (following and following.content.startswith(" (new)")):
                yield token.content, True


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
        for mention, is_code in _mentions(text):
            path = _PLACE.sub("", mention).removeprefix("./")
            if (is_code or "/" in path or path in self) and self._names_a_file(path):
                paths.append(path)
        return list(dict.fromkeys(paths))

    def _names_a_file(self, path: str) -> bool:
        """Tells a path from what only looks like one, such as `cart.total`, `text/html` or `pytest tests/a.py`."""
        if path in self:
            return True
        folder, slash, _ = path.partition("/")
        if len(path) > _MAX_PATH_LENGTH or _NOT_IN_A_PATH.search(path) or (" " in path and folder not in self._folders):
            return False
        suffix = PurePosixPath(path).suffix
        return suffix in self._suffixes or bool(slash and suffix and folder in self._folders)
