"""Lists the simple commands in shell source, with the variables that the source itself sets filled in."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

from tree_sitter import Node

from bondsmith.runners.syntax import field, parse, parts, text, walk

UNKNOWN = "\0"  # stands in a word for a part that is known only when it runs
MAX_CHOICES = 50
MAX_WORD_LENGTH = 10_000
_STOPS_ON_ERROR = re.compile(r"^\s*set\s+(-\w*e|.*-o errexit)|\A#!.*sh\s+-\w*e", re.M)

Variables = dict[str, list[str]]  # a loop's variable has several values


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    source: str  # as it is written, with its redirections
    needs_success: bool  # it is not run once an earlier command has failed
    subshells: tuple[int, ...]  # where each of those around it starts, the outermost first
    stdin: str  # the file that it reads, or the text of its here-document
    environment: Mapping[str, str]  # what the source has exported for certain, and what stands before the command
    is_conditional: bool  # it is in a branch, a function or after `||`, and so may not run


def commands(source: str, variables: Variables, *, stops_on_error: bool = False) -> Iterator[Command]:
    """Yields the commands in the order of the source, and notes each assignment in `variables` as it is met."""
    stops, is_first = stops_on_error or bool(_STOPS_ON_ERROR.search(source)), True
    exported: dict[str, str] = {}
    for node in walk(parse("bash", source.encode(errors="replace"))):
        if node.type == "variable_assignment":
            _assign(node, variables)
            if text(node.parent).startswith("export ") and not _is_conditional(node):
                exported[field(node, "name")] = variables[field(node, "name")][0]
        elif node.type == "for_statement":
            loop = [each for value in node.children_by_field_name("value") for each in _values(value, variables)]
            variables[field(node, "variable")] = [word for each in loop for word in each.split()] or [UNKNOWN]
        elif node.type == "command":
            needs_success = not _is_piped_into(node) and ((stops and not is_first) or _follows_and(node))
            yield from _simple(node, variables, needs_success, dict(exported))
            is_first = False


def _assign(node: Node, variables: Variables) -> None:
    value = node.child_by_field_name("value")
    variables[field(node, "name")] = _values(value, variables) if value else [""]


def _simple(node: Node, variables: Variables, needs_success: bool, environment: dict[str, str]) -> Iterator[Command]:
    for assignment in (each for each in parts(node) if each.type == "variable_assignment"):
        _assign(assignment, variables)
        environment[field(assignment, "name")] = variables[field(assignment, "name")][0]
    written = [*parts(node.child_by_field_name("name")), *node.children_by_field_name("argument")]
    statement = _statement(node)
    choices = ([each.split() if _is_split(word) else [each] for each in _values(word, variables)] for word in written)
    for choice in islice(product(*choices), MAX_CHOICES):
        if words := tuple(word for words in choice for word in words):
            source, stdin = text(node) + _redirections(statement), _stdin(statement, variables)
            yield Command(words, source, needs_success, _subshells(node), stdin, environment, _is_conditional(node))


def _is_conditional(node: Node) -> bool:
    while node.parent:
        is_alternative = node.prev_sibling and node.prev_sibling.type == "||"
        if is_alternative or node.parent.type in ("if_statement", "case_statement", "function_definition"):
            return True
        node = node.parent
    return False


def _subshells(node: Node) -> tuple[int, ...]:
    starts = []
    while node.parent:
        node = node.parent
        if node.type in ("subshell", "command_substitution"):
            starts.append(node.start_byte)
    return tuple(reversed(starts))


def _statement(node: Node) -> Node:
    """Returns what holds a command's redirections. The grammar gives those at the end of a list to the whole list."""
    while (parent := node.parent) and parent.type in ("list", "pipeline", "negated_command"):
        if parent.end_byte != node.end_byte:
            break
        node = parent
    return node.parent if node.parent and node.parent.type == "redirected_statement" else node


def _redirections(statement: Node) -> str:
    return "".join(f" {text(each)}" for each in statement.children_by_field_name("redirect"))


def _stdin(statement: Node, variables: Variables) -> str:
    for redirect in statement.children_by_field_name("redirect"):
        if body := next((each for each in parts(redirect) if each.type == "heredoc_body"), None):
            return text(body)
        if text(redirect).startswith("<") and (file := redirect.child_by_field_name("destination")):
            return _values(file, variables)[0]
    return ""


def _is_split(word: Node) -> bool:
    return word.type in ("simple_expansion", "expansion") or text(word).endswith('[@]}"')


def _is_piped_into(node: Node) -> bool:
    return bool(node.prev_sibling and node.prev_sibling.type in ("|", "|&"))


def _follows_and(node: Node) -> bool:
    while node.parent:
        if node.prev_sibling and node.prev_sibling.type == "&&":
            return True
        node = node.parent
    return False


def _values(node: Node, variables: Mapping[str, list[str]]) -> list[str]:
    """Returns what a word may come to."""
    match node.type:
        case "word" | "number" | "string_content":
            return [re.sub(r"\\(.)", r"\1", text(node))]
        case "raw_string":
            return [text(node)[1:-1]]
        case "string" | "concatenation" | "array":
            pieces = islice(product(*(_values(each, variables) for each in parts(node))), MAX_CHOICES)
            return [(" " if node.type == "array" else "").join(each)[:MAX_WORD_LENGTH] for each in pieces]
        case "simple_expansion" | "expansion":
            found = re.fullmatch(r"(\s*)\$\{?(\w+)(?:\[@\]|:?[-=]([^$}]*))?\}?", text(node))
            values = variables.get(found[2], [found[3] or UNKNOWN]) if found else [UNKNOWN]
            return [(found[1] if found else "") + value for value in values]
    return [UNKNOWN]
