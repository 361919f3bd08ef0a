"""Remembers what is in memory, to tell later whether tests have changed it."""

import os
import sys
from collections import deque
from types import FunctionType, ModuleType, SimpleNamespace

CHECKOUT = os.environ.get("BONDSMITH_CHECKOUT", "\0") + os.sep
RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "doctest", "builtins")
MAX_OBJECTS = 200_000
PLAIN = (type(None), bool, int, float, complex, str, bytes)
LISTS = (list, tuple, set, frozenset, deque, bytearray)
# Python and the runners write these as a matter of course.
OWN_NAMES = ("__warningregistry__", "__slotnames__", "__annotations__", "_abc_impl", "_", "_classSetupFailed")
OWN_NAMES += ("__builtins__", "tearDown_exceptions", "_class_cleanups", "PYTEST_CURRENT_TEST")


def is_a(thing, kinds):
    """`isinstance` would wake a lazy object."""
    return issubclass(type(thing), kinds)


def attributes(thing):
    try:
        return dict(object.__getattribute__(thing, "__dict__") if not is_a(thing, type) else vars(thing))
    except (AttributeError, TypeError):
        return {}


def file_of(module):
    file = attributes(module).get("__file__")
    return file if is_a(file, str) else ""


def is_in_project(file):
    return file.startswith(CHECKOUT) and "-packages" + os.sep not in file


def modules():
    return {name: each for name, each in list(sys.modules.items()) if is_a(each, ModuleType)}


def contents(thing):
    """What an object holds, by name or place."""
    if is_a(thing, dict):
        return {key if is_a(key, PLAIN) else id(key): value for key, value in dict.items(thing)}
    if is_a(thing, LISTS):
        return dict(enumerate(next(kind for kind in LISTS if is_a(thing, kind)).__iter__(thing)))
    found = {name: value for name, value in attributes(thing).items() if not is_a(value, ModuleType)}
    if is_a(thing, FunctionType):
        found.update(__code__=thing.__code__, __defaults__=thing.__defaults__, __closure__=thing.__closure__)
    for name, slot in attributes(type(thing)).items():
        if type(slot).__name__ in ("member_descriptor", "getset_descriptor") and not name.startswith("__"):
            try:
                found[name] = slot.__get__(thing)
            except (AttributeError, ValueError):  # an empty slot or cell
                continue
    if type(thing).__name__ == "ContextVar":
        found["value"] = thing.get(None)
    return {name: value for name, value in found.items() if name not in OWN_NAMES}


def definitions(thing):
    """The functions and classes that a module or a class has."""
    found = attributes(thing).items()
    return {name: each for name, each in found if name not in OWN_NAMES and (callable(each) or is_a(each, property))}


def is_same(before, after):
    if before.keys() != after.keys():
        return False
    changed = ((each, after[name]) for name, each in before.items() if each is not after[name])
    return all(type(old) is type(new) and is_a(old, PLAIN) and old == new for old, new in changed)


class Snapshot:
    def __init__(self):
        self.taken, self.seen = [], set()

    def add(self, read, *given):
        """Remembers the dictionary that a function returns."""
        found = read(*given)
        self.taken.append((read, given, found))
        return found

    def add_runners(self):
        self.add(lambda: {"trace": type(sys.gettrace()), "profile": sys.getprofile()})
        for name, module in modules().items():
            if name.partition(".")[0] in RUNNERS or name.startswith("bondsmith_"):
                found = list(self.add(values_of, module, list(definitions(module))).values())
                classes = [each for each in found if is_a(each, type) and each.__module__ == name]
                found += [each for kind in classes for each in self.add(definitions, kind).values()]
                functions = [each for each in found if is_a(each, FunctionType)]
                self.add(lambda each: dict(enumerate(function.__code__ for function in each)), functions)
        return self

    def add_project(self, leaving_out):
        """All that the project's modules hold, less those of some files, and the process's own settings."""
        self.add(lambda: {name: value for name, value in os.environ.items() if name not in OWN_NAMES})
        self.add(lambda: {"cwd": os.path.isdir(".") and os.stat(".").st_ino, "limit": sys.getrecursionlimit()})
        for module in modules().values():
            if is_in_project(file_of(module)) and file_of(module) not in leaving_out:
                self.add_inside(module)
        return self

    def add_libraries(self):
        """Which modules there are, and the functions and classes of those outside the project."""
        loaded = modules()
        self.add(lambda: {name: sys.modules.get(name) for name in loaded})
        for module in loaded.values():
            if not is_in_project(file_of(module)):
                self.add(values_of, module, list(definitions(module)))
        return self.add_runners()

    def add_inside(self, root):
        """Follows containers and the project's own objects. Returns whether it met nothing else that may change."""
        waiting, is_whole = [root], True
        while waiting and len(self.seen) < MAX_OBJECTS:
            thing = waiting.pop()
            if is_a(thing, PLAIN) or id(thing) in self.seen:
                continue
            self.seen.add(id(thing))
            if is_a(thing, (dict, SimpleNamespace, *LISTS)) or is_of_project(thing):
                waiting += self.add(contents, thing).values()
            else:
                is_whole = is_whole and (callable(thing) or type(thing).__name__ == "code")
        return is_whole and not waiting

    def has_changed(self):
        try:
            return len(self.seen) >= MAX_OBJECTS or not all(
                is_same(found, read(*given)) for read, given, found in self.taken
            )
        except RuntimeError:  # a thread is changing it now
            return True


def values_of(module, names):
    found = attributes(module)
    return {name: found.get(name) for name in names}


def is_of_project(thing):
    if is_a(thing, ModuleType):
        return is_in_project(file_of(thing))
    if is_a(thing, FunctionType):
        return is_in_project(thing.__code__.co_filename)
    kind = thing if is_a(thing, type) else type(thing)
    name = attributes(kind).get("__module__")
    holds_values = kind is not thing and kind.__name__ in ("cell", "ContextVar", "_local")
    return holds_values or (is_a(name, str) and is_in_project(file_of(sys.modules.get(name))))
