"""Finds the runs of pytest, unittest and Django's runner among the commands that a project has written down."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from bondsmith.facts.results import within
from bondsmith.runners.languages.python.pytest_options import kept_arguments
from bondsmith.runners.own_commands.invocations import Invocation, Job
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.syntax import quoted_words
from bondsmith.runners.tree import Tree, folder_of, join

MAX_RUNS = 8
_PYTHON = re.compile(rf"python[\d.]*|pypy3?|{UNKNOWN}")
_MODULES = {"pytest": "pytest", "py.test": "pytest", "django-admin": "django", "django-admin.py": "django"}
_STARTS_DJANGO = re.compile(rb"get_runner|DiscoverRunner|execute_from_command_line|call_command\(\s*.test")
_STARTS_PYTEST = re.compile(rb"\bpytest\.(console_)?main\(")
_STARTS_UNITTEST = re.compile(rb"TextTestRunner")
_COVERAGE_VALUES = ("--source", "--rcfile", "--omit", "--include", "--data-file", "--context", "--concurrency")
_UNITTEST_VALUES = re.compile(
    r"-[stpk]|--(start-directory|top-level-directory|pattern|settings|pythonpath|(exclude-)?tag)"
)
_UNITTEST_DROPPED = re.compile(
    r"-[vqfbc]+\d?|--(verbose|verbosity|quiet|failfast|parallel|keepdb|timing|durations|shuffle)"
)


@dataclass(frozen=True)
class Run:
    runner: str
    call: Invocation  # its words are those after `python`
    paths: tuple[str, ...]  # the files and folders whose tests it runs
    is_django: bool = False

    def covers(self, path: str) -> bool:
        return any(within(path, each) for each in self.paths)


def runs_in(job: Job, tree: Tree) -> list[Run]:
    """Returns a job's runs of one runner. Of runs that are each other's alternatives, it takes the first."""
    found = [run for each in job if (run := run_of(each, tree))]
    runs = [run for run in found if not run.call.is_conditional] or found[:1]
    return [run for run in runs if run.runner == runs[0].runner][:MAX_RUNS]


def run_of(call: Invocation, tree: Tree) -> Run | None:
    """Reads an invocation as a plain run of a known runner on files of the tree."""
    flags, words = _after_python(call)
    if not words or not (call.folder == "." or tree.is_folder(call.folder)):
        return None
    start, rest = (words[:2], words[2:]) if words[0] == "-m" else (words[:1], words[1:])
    script = b"" if words[0] == "-m" else tree.source(call.path(words[0]))
    call = replace(call, words=(*flags, *start))
    if start == ["-m", "pytest"] or _STARTS_PYTEST.search(script):
        return _pytest(call, rest, tree)
    is_command = start == ["-m", "django"] or (start[0].endswith("manage.py") and call.path(start[0]) in tree)
    if is_command or _STARTS_DJANGO.search(script):
        if is_command and rest[:1] != ["test"]:
            return None
        return _unittest(call, rest, tree, is_django=True) if is_command or "test" in start[0] else None
    is_unittest = start == ["-m", "unittest"] or (_STARTS_UNITTEST.search(script) and "run" in start[0])
    return _unittest(call, rest, tree, is_django=False) if is_unittest else None


def _after_python(call: Invocation) -> tuple[list[str], list[str]]:
    """Returns Python's options for warnings, and the module or script with its arguments, less `coverage run`."""
    flags, words = list[str](), list(call.words[1:])
    if _PYTHON.fullmatch(call.program):
        while words and words[0].startswith("-") and words[0] != "-m":
            if module := re.fullmatch(r"-[a-zA-VYZ]*m(.*)", words[0]):
                words[:1] = ["-m", *filter(None, [module[1]])]
            else:
                option = [words.pop(0) for _ in words[: 2 if words[0] in ("-W", "-X") else 1]]
                flags += option if re.match("-[WXb]", option[0]) and UNKNOWN not in "".join(option) else []
    elif call.program in (*_MODULES, "coverage"):
        words[:0] = ["-m", call.program]
    elif call.program.endswith(".py"):
        words[:0] = call.words[:1]
    else:
        return [], []
    if words[:3] == ["-m", "coverage", "run"]:
        del words[:3]
        while words and words[0].startswith("-") and words[0] != "-m":
            del words[: 2 if words[0] in _COVERAGE_VALUES else 1]
    if words[:1] == ["-m"] and words[1:]:
        words[1] = _MODULES.get(words[1], words[1])
    elif words and (name := words[0].rpartition("/")[2]) in _MODULES:
        words[:1] = ["-m", _MODULES[name]]
    return flags, words


def _pytest(call: Invocation, arguments: Sequence[str], tree: Tree) -> Run | None:
    def is_own(option: str) -> bool:
        return any(option in quoted_words(tree.text(each)) for each in tree.named("conftest.py"))

    try:
        added = shlex.split(call.env.get("PYTEST_ADDOPTS", "").replace(UNKNOWN, ""))
    except ValueError:
        return None
    if not (kept := kept_arguments([*added, *arguments], is_own)):
        return None
    options, others = kept
    paths = [_existing(call.path(word.partition("::")[0]), tree) for word in others]
    if not all(paths):
        return None
    named = [each for word, found in zip(others, paths, strict=True) for each in _as_given(word, found, call)]
    covered = tuple(path for found in paths for path in found) or (call.folder,)
    return Run("pytest", replace(call, words=(*call.words, *options, *named)), covered)


def _existing(path: str, tree: Tree) -> list[str]:
    if path == "." or path in tree or tree.is_folder(path):
        return [path]
    return [each for each in tree.files if fnmatchcase(each, path)] if "*" in path else []


def _as_given(word: str, found: Sequence[str], call: Invocation) -> list[str]:
    """A glob becomes its folders, which also hold the test files that a change adds."""
    if "*" not in word:
        return [word]
    return list(dict.fromkeys(folder_of(path).removeprefix(f"{call.folder}/") for path in found))


def _unittest(call: Invocation, arguments: Sequence[str], tree: Tree, *, is_django: bool) -> Run | None:
    kept, labels, waiting = list[str](), list[str](), list(filter(None, arguments))
    while waiting:
        name, equals, value = (word := waiting.pop(0)).partition("=")
        if name == "--testrunner":  # such a one writes a report of its own
            del waiting[: int(not equals)]
            continue
        if _UNITTEST_DROPPED.fullmatch(name):
            del waiting[: int(not equals and bool(re.fullmatch(rf"\d+|auto|{UNKNOWN}", "".join(waiting[:1]))))]
            continue
        kept.append(word)
        if _UNITTEST_VALUES.fullmatch(word) and waiting:
            kept.append(value := waiting.pop(0))
        if name in ("-s", "--start-directory"):
            labels.append(value)
        elif not word.startswith("-") and (kept[1:] or word not in ("test", "discover")):
            labels.append(word)
    if any(UNKNOWN in word for word in kept):
        return None
    paths = [next(_labelled(label, call, tree), call.folder) for label in labels]
    return Run("unittest", replace(call, words=(*call.words, *kept)), tuple(paths or [call.folder]), is_django)


def _labelled(label: str, call: Invocation, tree: Tree) -> Iterator[str]:
    """Yields the file or folder that a label such as `shop.tests` names."""
    for root in (call.folder, join(call.folder, "src")):
        stem = join(root, label.replace(".", "/"))
        yield from (path for path in (call.path(label), stem, f"{stem}.py") if path in tree or tree.is_folder(path))
