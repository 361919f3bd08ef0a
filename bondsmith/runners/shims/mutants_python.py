"""Goes into a rewritten file of Python, and gives every module `_bondsmith`: the probes, and the wrong results."""

import builtins
import copy
import datetime
import enum
import functools
import numbers
import os
import pathlib
import reprlib
import types

HITS, ENVIRONMENT = os.environ.get("BONDSMITH_HITS"), os.environ
WORD, DEPTH, MAX_ITEMS = "bondsmith", 4, 10000
LAZY = (types.GeneratorType, map, filter, zip, type(iter([])), type(iter(())))
said, firsts = set(), {}


# The defaults are bound now, since tests replace `os` with fakes.
def say(word, detail="", open=os.open, write=os.write, close=os.close, flags=os.O_WRONLY | os.O_APPEND | os.O_CREAT):
    if HITS and (word, detail) not in said:
        said.add((word, detail))
        try:
            descriptor = open(HITS, flags, 0o600)
            write(descriptor, (word + "\t" + " ".join(detail.splitlines()) + "\n").encode(errors="replace"))
            close(descriptor)
        except OSError:
            pass


def probe(word):
    """Says which file's test is running."""
    say(word, (ENVIRONMENT.get("PYTEST_CURRENT_TEST") or ENVIRONMENT.get("BONDSMITH_TEST") or "").partition("::")[0])


def constant(value, function):
    """The class of a result may be all that it says, and so every result has that of the first."""
    first = firsts.setdefault(function, value) if value is not None else None
    return alter(value if type(first) is type(value) else first, True)


def alter(value, is_constant=False):
    wrong = altered(value, is_constant, 0)
    if not (wrong is value or alter.has_said or isinstance(value, (*LAZY, types.CoroutineType, types.FunctionType))):
        alter.has_said = True
        say("altered", shown(wrong) + " in place of " + shown(value))
    return wrong


def shown(value):
    is_plain = type(value).__repr__ is object.__repr__ and hasattr(value, "__dict__")
    return type(value).__name__ + reprlib.repr(vars(value)) if is_plain else reprlib.repr(value)


def altered(value, is_constant, depth):
    """Returns the very same object if it knows no other of its type."""
    try:
        if value is None:
            return 7 if is_constant and not depth else None
        for make in (other_scalar, other_collection, other_source, other_object):
            wrong = make(value, is_constant, depth) if depth <= DEPTH else value
            if wrong is not NotImplemented:
                return wrong
    except Exception:
        pass
    return value


def other_scalar(value, is_constant, depth):
    kind = type(value)
    if isinstance(value, enum.Enum):
        return next((each for each in kind if each is not value), value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, numbers.Number):
        sign, size = -1 if value < 0 else 1, abs(complex(value))
        if is_constant:
            return kind(8 if value == 7 else 7)
        return kind(value + sign if isinstance(value, numbers.Integral) or not size else value * 5 / 4)
    if isinstance(value, str):
        return kind(WORD if is_constant else str.__str__(value) + "x")
    if isinstance(value, (bytes, bytearray)):
        return kind(WORD.encode() if is_constant else bytes(value) + b"x")
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(days=700 if is_constant else 1)
    if isinstance(value, pathlib.PurePath):
        return kind(WORD if is_constant else str(value) + "x")
    if hasattr(kind, "__array_priority__"):  # numpy's and pandas' arrays
        return value * 0 + 7 if is_constant else value + 1
    return NotImplemented


def other_collection(value, is_constant, depth):
    if not isinstance(value, (dict, list, tuple, set, frozenset)):
        return NotImplemented
    if len(value) > MAX_ITEMS:
        return value
    items = list(value.values() if isinstance(value, dict) else value)
    wrong = [altered(each, is_constant, depth + 1) for each in items]
    if not items and not depth:
        return type(value)({WORD: 7} if isinstance(value, dict) else [WORD])
    if is_constant and not isinstance(value, (dict, tuple)):
        wrong = wrong[:1] if len(wrong) > 1 else wrong * 2
    if is_constant and isinstance(value, dict) and not depth:
        value = copy.copy(value)
        value[altered(next(iter(value)), False, 1)] = items[0]
        wrong += wrong[:1] * (len(value) - len(wrong))
    if len(wrong) == len(items) and all(each is items[at] for at, each in enumerate(wrong)):
        return value
    if isinstance(value, dict):
        other = copy.copy(value)
        other.update({key: wrong[at] for at, key in enumerate(value)})
        return other
    return value._make(wrong) if hasattr(value, "_make") else type(value)(wrong)


def other_source(value, is_constant, depth):
    """Of what gives its values later."""

    async def awaited():
        return alter(await value, is_constant)

    if isinstance(value, types.CoroutineType):
        return awaited()
    if isinstance(value, LAZY):
        return (alter(each, is_constant) for each in value)
    if isinstance(value, types.FunctionType) and not depth:
        return functools.wraps(value)(lambda *given, **named: alter(value(*given, **named), is_constant))
    return NotImplemented


def other_object(value, is_constant, depth):
    if callable(value) or isinstance(value, (BaseException, types.ModuleType)):
        return value
    slots = (name for each in type(value).__mro__ for name in getattr(each, "__slots__", ()))
    names = [name for name in (*getattr(value, "__dict__", ()), *slots) if name[:2] != "__" and hasattr(value, name)]
    fields = {name: getattr(value, name) for name in [name for name in names if name[0] != "_"] or names}
    wrong = {name: altered(each, is_constant, depth + 1) for name, each in fields.items()}
    changed = [name for name in fields if wrong[name] is not fields[name]]
    other = copy.copy(value) if changed else value
    for name in changed if other is not value else ():
        object.__setattr__(other, name, wrong[name])
    return other


alter.has_said = False
if not hasattr(builtins, "_bondsmith"):
    builtins._bondsmith = types.SimpleNamespace(say=say, probe=probe, shifted=alter, constant=constant)
    builtins._bondsmith.stand_in = lambda value, other: other
