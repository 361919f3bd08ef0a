"""A Python test that must fail, and fails in the way that its neighbours would."""

import ast
import re

from bondsmith.runners.edits import appended, edited
from bondsmith.runners.python.syntax import Source, definitions, parse, plain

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
    """Beside the test with these titles: in its class if it has one, so that the same `run` and marks apply."""
    source = parse(content)
    name = f"{titles[-1].partition('_')[0] if '_' in titles[-1] else 'test'}_{token}"
    if len(titles) == 1:
        return _at_the_end(source, f"def {name}({', '.join(_shared_rows(source, []))}):\n    assert 1 == 2\n")
    owner = _class(source.module.body, titles[:-1])
    if not owner or owner.body[0].lineno == owner.lineno:
        return None
    indent = re.match(rb"[ \t]*", content[source.line_start(owner.body[0].lineno) :])
    parameters = ", ".join(["self", *_shared_rows(source, titles[:-1])])
    lines = [f"def {name}({parameters}, *_, **__):", *(f"    {line}" for line in _body(source))]
    end = source.line_start((owner.end_lineno or 0) + 1)
    return edited(
        content, [(end, end, "".join(f"\n{indent[0].decode() if indent else ''}{line}" for line in lines) + "\n")]
    )


def with_doctest_canary(content: bytes, token: str) -> bytes:
    return _at_the_end(parse(content), f'def check_{token}():\n    """\n    >>> 1\n    2\n    """\n')


def _shared_rows(source: Source, classes: list[str]) -> list[str]:
    """The names that a module's or class's `parametrize` gives each of its tests. Each must take them."""
    owners = [each for end in range(len(classes)) if (each := _class(source.module.body, classes[: end + 1]))]
    bodies = [source.module.body, *(owner.body for owner in owners)]
    marks: list[ast.AST] = [each for owner in owners for each in owner.decorator_list]
    marks += [
        each for body in bodies for each in body if isinstance(each, ast.Assign) and plain(each.targets) == "pytestmark"
    ]
    calls = (each for mark in marks for each in ast.walk(mark) if isinstance(each, ast.Call))
    names = (plain(call.args[:1]) for call in calls if plain([call.func]).endswith("parametrize"))
    return list(dict.fromkeys(name for text in names for name in re.findall(r"\w+", text)))


def _at_the_end(source: Source, text: str) -> bytes:
    """But before `if __name__ == "__main__"`, which may be what runs the tests."""
    for node in source.module.body[-1:]:
        if isinstance(node, ast.If) and "__main__" in plain([node.test]):
            start = source.line_start(node.lineno)
            return edited(source.content, [(start, start, f"{text}\n\n")])
    return appended(source.content, text)


def _class(body: list[ast.stmt], names: list[str]) -> ast.ClassDef | None:
    found = [node for node in definitions(body) if isinstance(node, ast.ClassDef) and node.name == names[0]]
    if not found:
        return None
    return _class(found[-1].body, names[1:]) if names[1:] else found[-1]


def _body(source: Source) -> list[str]:
    """It passes if any kind of assertion that the file uses lets a falsehood through."""
    checks = [f"self.{name}({arguments})" for name, arguments in _ASSERTIONS.items() if name in source.mentioned]
    if not checks or any(isinstance(node, ast.Assert) for node in ast.walk(source.module)):
        checks.append("assert 1 == 2")
    tried = (("try:", f"    {check}", "    return", "except Exception:", "    pass") for check in checks[1:])
    return [*(line for lines in tried for line in lines), checks[0]]
