"""Python's functions, probes and mutants."""

import json
import subprocess
import sys

import pytest

from bondsmith.facts.mutants import Wrong
from bondsmith.runners.mutants.port import Probes
from bondsmith.runners.mutants.python import PythonSource
from tests.runners.running import tree


def source(text, path="shop/cart.py"):
    return PythonSource(path, tree({path: text}))


@pytest.mark.parametrize(
    "text, name, has_result, exempt",
    [
        ("def f(): return 1", "f", True, None),
        ("f = lambda a: a + 1", "f", True, None),
        ("def f(a):\n    a.clear()\n    return None", "f", False, None),
        ("def f(a):\n    yield a", "f", True, None),
        ("def f(a):\n    a(lambda: (yield 1))", "f", False, None),
        ("class A:\n    def f(self):\n        self.a = 1\n        return self", "A::f", False, None),
        ("class A:\n    def f(self):\n        'Gives it.'", "A::f", False, "abstract"),
        ("class A:\n    def f(self): raise NotImplementedError", "A::f", False, "abstract"),
        ("class A:\n    def __enter__(self): return self", "A::__enter__", False, "abstract"),
        ("class A:\n    @abstractmethod\n    def f(self): return 1", "A::f", True, None),
        ("class A:\n    def __repr__(self): return 'A'", "A::__repr__", True, "string_form"),
        ("def f(a):\n    if a:\n        self._logger.info('%s', a)", "f", False, "logging"),
        ("def f(a):\n    log.info('%s', a)\n    a.clear()", "f", False, None),
        ("def f(a):\n    catalog.info(a)", "f", False, None),
        ("def f():  # pragma: no cover\n    return 1", "f", True, None),
        ("if sys.platform == 'win32':\n    def f(): return 1", "f", True, "optional"),
        ("if os.name == 'posix':\n    def f(): return 1", "f", True, None),
        ("try:\n    from a import f\nexcept ImportError:\n    def f(): return 1", "f", True, "optional"),
        ("def f(): return 1\nif os.name == 'nt':\n    f()", "f", True, "optional"),
        ("def f(): return 1\nif os.name == 'nt':\n    f()\nf()", "f", True, None),
        ("if DEBUG:\n    def f(): return 1", "f", True, None),
    ],
)
def test_a_function_is_read_with_its_result_and_exemption(text, name, has_result, exempt):
    assert [(each.name, each.has_result, each.exempt) for each in source(text).functions] == [
        (name, has_result, exempt)
    ]


SHAPES = '''\ufeff#!/usr/bin/env python
"""Shapes."""
from __future__ import annotations
import asyncio, collections, contextlib, dataclasses, enum, json

@dataclasses.dataclass(frozen=True)
class Line:
    price: int
    name: str

Size = enum.Enum("Size", "SMALL LARGE")
done = []

def number(): return -40
def rate():
\t"""Has a docstring."""
\tif True: return(0.5)
def pair(): return 1, "a"
def table():
    for _ in range(2):
        match 1:
            case 1: found = {"total": 3, "lines": [Line(2, "tea"), Line(1, "jam")]}
    return found
def size(): return Size.SMALL
def absent(): return None or None
async def later(): return 3
def each():
    yield 1
    yield from [2]
def adder(): return lambda a: a + 1
@contextlib.contextmanager
def around():
    done.append("in")
    yield
short = lambda a: 1 if a else 2

with around():
    found = [number(), rate(), pair(), table(), size(), absent(), asyncio.run(later()), list(each()), adder(), short(0)]
found[8] = found[8](1) if callable(found[8]) else found[8]
plain = [lambda it: it.name if isinstance(it, Size) else list(vars(it).values())][0]
print(json.dumps([*found, done, rate.__doc__, __doc__], default=plain))'''.replace("\n", "\r\n")
DOCS = ["Has a docstring.", "Shapes."]
TRUE = [-40, 0.5, [1, "a"], {"total": 3, "lines": [[2, "tea"], [1, "jam"]]}, "SMALL", None, 3, [1, 2], 2, 2, ["in"]]


def run(content, folder):
    (folder / "shapes.py").write_bytes(content)
    env = {"BONDSMITH_HITS": str(folder / "hits"), "PYTEST_CURRENT_TEST": "tests/test_a.py::test_b (call)"}
    output = subprocess.check_output([sys.executable, "-S", "shapes.py"], cwd=folder, env=env)
    return json.loads(output), (folder / "hits").read_text().splitlines()


def test_probes_say_what_runs_and_change_nothing(tmp_path):
    shapes = source(SHAPES.encode())
    functions = [(each.name, each) for each in shapes.functions]
    statements = [
        (f"at{each.start_byte}", each) for function in shapes.functions for each in shapes.statements(function)
    ]

    found, said = run(shapes.probed(Probes(functions, statements, "loaded")), tmp_path)

    assert found == [*TRUE, *DOCS]
    assert sorted(said) == sorted(f"{word}\ttests/test_a.py" for word in ("loaded", *dict(functions + statements)))


WORD, SHIFTED_TABLE = "bondsmith", {"total": 4, "lines": [[3, "teax"], [2, "jamx"]]}


@pytest.mark.parametrize(
    "wrong, wanted",
    [
        (
            Wrong.SHIFTED,
            [-41, 0.625, [2, "ax"], SHIFTED_TABLE, "LARGE", None, 4, [2, 3], 3, 3, ["in"]],
        ),
        (
            Wrong.CONSTANT,
            [7, 7, [7, WORD], {"total": 7, "totalx": 7, "lines": [[7, WORD]]}, "LARGE", 7, 7, [7, 7, 7], 7, 7, ["in"]],
        ),
        (Wrong.NOTHING, [7, 7, 7, 7, 7, 7, 7, [7], 7, 7, []]),
        (Wrong.STAND_IN, [7, 7, 7, 7, 7, 7, 7, [7, 7], 7, 7, ["in"]]),
    ],
)
def test_each_shape_of_function_is_made_wrong(wrong, wanted, tmp_path):
    shapes = source(SHAPES.encode())

    found, said = run(shapes.mutant(shapes.functions, wrong), tmp_path)

    assert found == [*wanted, *DOCS]
    assert said[0] == "ran\t"
    assert said[1:] == {
        Wrong.SHIFTED: ["altered\t-41 in place of -40"],
        Wrong.CONSTANT: ["altered\t7 in place of -40"],
    }.get(wrong, [])


def test_a_hash_has_no_wrong_result():
    hashed = source("class A:\n    def __hash__(self): return hash(self.a)")

    assert hashed.mutant(hashed.functions, Wrong.SHIFTED) is None


def test_small_edits_pass_over_logging_and_other_lines():
    code = source("def f(a):\n    log.debug(a + 1)\n    if a < 2 and a:\n        return a * 3\n    return a - 4")

    edits = [edit for each in code.statements(code.functions[0]) for edit in code.small_edits(each, {2, 3, 4})]

    assert sorted((each.line, each.old, each.edit[2]) for each in edits) == [
        (3, "<", "<="),
        (3, "and", "or"),
        (4, "*", "/"),
    ]
