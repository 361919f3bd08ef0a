"""Writes a Python test that must fail, with the assertions that its file uses."""

import re

from bondsmith.runners.languages.python.syntax import Namespace, Source, find, parse
from bondsmith.runners.syntax import appended, arguments, edited, field, text

# Each of these fails, unless something has made it harmless.
_ASSERTIONS = {
    "assertEqual": "1, 2",
    "assertNotEqual": "1, 1",
    "assertTrue": "0",
    "assertFalse": "1",
    "assertIs": "1, None",
    "assertIsNone": "1",
    "assertIn": "1, []",
    "assertAlmostEqual": "1, 2",
    "assertRaises": "KeyError, int",
}


def with_canary(content: bytes, titles: list[str], token: str) -> bytes | None:
    """Adds a canary beside the test with these titles: in its class, so that the same `run` and marks apply."""
    source = parse(content)
    name = f"{titles[-1].partition('_')[0] if '_' in titles[-1] else 'test'}_{token}"
    scopes = [source.module]
    for title in titles[:-1]:
        if not (classes := [each for each in scopes[-1].definitions if each.is_class and each.name == title]):
            return None
        scopes.append(classes[-1])
    parameters = _shared_parameters(scopes)
    if len(scopes) == 1:
        return _at_the_end(source, f"def {name}({', '.join(parameters)}):\n    assert 1 == 2\n")
    first = next(iter(scopes[-1].statements), scopes[-1].node)
    indent = content[first.start_byte - first.start_point[1] : first.start_byte]
    if indent.strip():  # the class is written on one line
        return None
    lines = [f"def {name}({', '.join(['self', *parameters])}, *_, **__):", *(f"    {line}" for line in _body(source))]
    end = scopes[-1].node.end_byte
    end += len(b"".join(content[end:].splitlines(keepends=True)[:1]))
    return edited(content, [(end, end, "".join(f"\n{indent.decode()}{line}" for line in lines) + "\n")])


def with_doctest_canary(content: bytes, token: str) -> bytes:
    return _at_the_end(parse(content), f'def check_{token}():\n    """\n    >>> 1\n    2\n    """\n')


def _shared_parameters(scopes: list[Namespace]) -> list[str]:
    """The names that a module's or class's `parametrize` gives each of its tests. Each must take them."""
    marks = [each for scope in scopes for each in scope.decorators]
    marks += [value for scope in scopes for name, value in scope.assignments if name == "pytestmark"]
    calls = (call for mark in marks for call in find(mark, "(call) @x"))
    given = (each for call in calls if field(call, "function").endswith("parametrize") for each in arguments(call)[:1])
    return sorted({name for each in given for name in re.findall(r"\w+", field(each, "value") or text(each))})


def _at_the_end(source: Source, new: str) -> bytes:
    """Appends, but before `if __name__ == "__main__"`, which may be what runs the tests."""
    for node in source.module.statements[-1:]:
        if node.type == "if_statement" and "__main__" in field(node, "condition"):
            return edited(source.content, [(node.start_byte, node.start_byte, f"{new}\n\n")])
    return appended(source.content, new)


def _body(source: Source) -> list[str]:
    """Lines that pass if any kind of assertion that the file uses lets a falsehood through."""
    checks = [f"self.{name}({given})" for name, given in _ASSERTIONS.items() if name in source.mentioned]
    if not checks or find(source.root, "(assert_statement) @x"):
        checks.append("assert 1 == 2")
    tried = (("try:", f"    {check}", "    return", "except Exception:", "    pass") for check in checks[1:])
    return [*(line for lines in tried for line in lines), checks[0]]
