"""Which functions, statements and values a change adds or edits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.kinds import Harmless
from bondsmith.facts.mutants import Place
from bondsmith.facts.needs import OfChange
from bondsmith.facts.results import SEPARATOR
from bondsmith.gather.changed_lines import ChangedLines, Lines
from bondsmith.gather.edits import split_for
from bondsmith.gather.sources import Sources, fact, gathers
from bondsmith.gather.split import Split
from bondsmith.runners.kinds.places import Places
from bondsmith.runners.mutants.languages import language_of
from bondsmith.runners.mutants.port import Function, Source, lines_of
from bondsmith.runners.syntax import is_comment, normalized, walk
from bondsmith.runners.tree import Tree


@dataclass(frozen=True, eq=False)
class Code:
    """A function, with its file."""

    source: Source
    function: Function

    @cached_property
    def place(self) -> Place:
        return Place(self.source.path, self.function.name, self.function.lines[0])

    @property
    def title(self) -> str:
        return self.function.name.rpartition(SEPARATOR)[2]

    @property
    def word(self) -> str:
        """What its probe says."""
        return self.word_of(self.function.body, "in")

    def word_of(self, node: Node, kind: str = "at") -> str:
        return f"{file_word(self.source)}{kind}{node.start_byte}"


@dataclass(frozen=True)
class Change:
    added: Sequence[Code]
    edited: Sequence[Code]  # with those inside an added function, which are judged as a part of it
    with_values: Sequence[Source]  # the files in which something outside all functions has changed
    lines: Mapping[str, Lines]
    has_more: bool  # something else has changed that could turn a test green, such as data or a dependency
    unread: tuple[str, ...]

    @property
    def functions(self) -> list[Code]:
        return [*self.added, *self.edited]

    def statements(self, code: Code) -> list[tuple[Node, list[int]]]:
        """Returns a function's changed statements, each with those of its own lines that are new."""
        added = self.lines[code.source.path].added
        own = (
            (each, sorted(added.intersection(_own_lines(code.source, each))))
            for each in code.source.statements(code.function)
        )
        return sorted((pair for pair in own if pair[1]), key=lambda pair: pair[0].start_byte)


class ChangedCode(OfChange[Change]):
    """Of the shipped files that a test Gate's runner can read."""


@gathers(ChangedCode)
async def changed_code(need: ChangedCode, sources: Sources) -> Change:
    lines = await fact(ChangedLines(need.repo, need.old, need.new), sources)
    return await in_thread(_change, await split_for(need, sources), lines)


def file_word(source: Source) -> str:
    """What a file's probe says as it loads. It is made of letters and digits."""
    return "f" + source.path.encode(errors="replace").hex()


def source_of(path: str, tree: Tree) -> Source | None:
    return language(path, tree) if path in tree and (language := language_of(path)) else None


def functions_in(source: Source | None) -> list[Code]:
    return [Code(source, each) for each in source.functions] if source else []


def _change(split: Split, lines: Mapping[str, Lines]) -> Change:
    new = {path: found for path in lines if split.suite.readers(path) and (found := source_of(path, split.new))}
    old = {path: functions_in(source_of(path, split.old)) for path in split.code_files if split.suite.readers(path)}
    now = {path: functions_in(source) for path, source in new.items()}
    names = {(lines[path].old_path, each.function.name) for path in now for each in now[path]}
    gone = [each for path in old for each in old[path] if (path, each.function.name) not in names]
    added, edited, fresh = list[Code](), list[Code](), list[Function]()
    for path, functions in now.items():
        before = old.get(lines[path].old_path, [])
        forms, kept = set(map(_form, before)), set(map(_form, functions))
        altered = Counter(_role(each) for each in before if _form(each) not in kept)
        for code in (each for each in functions if _form(each) not in forms):
            is_old = altered[_role(code)] > 0 or any(_is_same(code, each) for each in gone)
            altered[_role(code)] -= 1
            is_inside = code.function.outer and any(each is code.function.outer for each in fresh)
            (edited if is_old or is_inside else added).append(code)
            fresh += [] if is_old else [code.function]
    with_values = [source for path, source in new.items() if _has_new_values(source, lines[path], split.old)]
    explained = {each.source.path for each in (*added, *edited)} | {each.path for each in with_values}
    places = Places(split.new)
    others = (path for path in split.code_files if path not in explained)
    has_more = bool(gone) or any(places.of(path) not in (Harmless.PROSE, Harmless.CI) for path in others)
    return Change(added, edited, with_values, lines, has_more, tuple(path for path in lines if path not in new))


def _form(code: Code) -> tuple[str, str]:
    return code.function.name, normalized(code.function.node)


def _role(code: Code) -> tuple[str, bool]:
    """A function that gets a body is a new one. So is a further one of the same name, such as a setter."""
    return code.function.name, code.function.exempt == "abstract"


def _is_same(new: Code, old: Code) -> bool:
    """Whether a function is one that has only been moved or renamed. A move may come with an edit."""
    words = old.function.words.replace(old.title, new.title)
    return new.function.words in (old.function.words, words) or new.function.name == old.function.name


def _has_new_values(source: Source, lines: Lines, old: Tree) -> bool:
    before = source_of(lines.old_path, old)
    return list(map(normalized, source.values())) != list(map(normalized, before.values() if before else ()))


def _own_lines(source: Source, statement: Node) -> Iterator[int]:
    """Yields the lines of a statement, less those of the blocks in it."""
    for node in walk(statement, lambda node: node.type not in source.blocks):
        if not node.child_count and not is_comment(node):
            yield from lines_of(node)
