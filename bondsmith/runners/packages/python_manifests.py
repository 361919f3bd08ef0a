"""Reads a Python project's name and requirements from its manifests, and writes those with requirements replaced."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bondsmith.facts.scope import NeededBy
from bondsmith.runners.languages.python.projects import strings
from bondsmith.runners.paths import is_foreign
from bondsmith.runners.tables import INI, TOML, Data, table
from bondsmith.runners.tree import Tree, join

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_LIST = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)$")
_NAMED = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*($|[<>=~!(;@#\\]|--)")
_PLACE = re.compile(r"\s*(?:(?:-e|--editable)[ =]*)?(\.\./|/|[\w+]+://|git\+)\S*")
_HOLDS_REQUIREMENTS = re.compile(r"(?i)requir|depend|deps|extras")
_FOR_TESTS = re.compile(r"(?i)test|dev|extra|doc|lint")

Replace = Callable[[str], Sequence[str] | None]  # gives what is to stand for a requirement, or None to leave it


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass(frozen=True)
class Required:
    name: str
    extras: tuple[str, ...] = ()
    is_place: bool = False


def required(line: str) -> Required | None:
    """Reads one requirement, as pip takes it."""
    if place := _PLACE.match(line):
        egg = re.search(r"[#&]egg=([\w.-]+)", place[0])
        last = re.sub(r"(\.git)?/?([@\[#][^/]*)?$", "", place[0]).rpartition("/")[2]
        return Required(normalized(egg[1] if egg else last), is_place=not egg)
    named = _NAMED.match(line)
    return named and Required(normalized(named[1]), tuple(re.findall(r"[\w.-]+", named[2] or "")))


def files_with_requirements(tree: Tree) -> list[str]:
    paths = (*(path for name in MANIFESTS for path in tree.named(name)), *filter(_LIST.search, tree.files))
    return [path for path in paths if not is_foreign(path)]


def requirements_in(path: str, tree: Tree) -> list[tuple[str, NeededBy]]:
    found: list[tuple[str, NeededBy]] = []
    _rewritten(path, tree, lambda line, needed_by: found.append((line, needed_by)))
    return found


def with_replaced(path: str, tree: Tree, replace: Replace) -> str | None:
    """Returns the file's text with some requirements replaced, or None if none is."""
    if all(replace(line) is None for line, _ in requirements_in(path, tree)):
        return None
    return _rewritten(path, tree, lambda line, _: replace(line))


_Visit = Callable[[str, NeededBy], Sequence[str] | None]


def _rewritten(path: str, tree: Tree, visit: _Visit) -> str:
    name, text = path.rpartition("/")[2], tree.text(path)
    if name == "pyproject.toml":
        return _in_pyproject(TOML.read(path, tree), visit) or text
    if name == "setup.py":
        return _in_script(text, visit)
    if name == "setup.cfg":
        return _in_setup_cfg(INI.read(path, tree), visit)
    needed_by: NeededBy = "tests" if _FOR_TESTS.search(name) else "code"
    # Where each line has its hashes, pip takes no line without them.
    has_hashes, lines = "--hash" in text, text.replace("\\\n", " ").splitlines()
    kept = ([line] if (new := visit(line, needed_by)) is None else () if has_hashes else new for line in lines)
    return "".join(f"{line}\n" for each in kept for line in each)


def _replaced(lines: Sequence[Any], needed_by: NeededBy, visit: _Visit) -> list[Any]:
    new = (visit(line, needed_by) if isinstance(line, str) else None for line in lines)
    return [each for line, others in zip(lines, new, strict=True) for each in ([line] if others is None else others)]


def _in_pyproject(data: Data, visit: _Visit) -> str:
    """Returns "" if it is as it was."""
    before, poetry, project = repr(data), table(data, "tool", "poetry"), table(data, "project")
    groups = (table(project, "optional-dependencies"), table(data, "dependency-groups"))
    lists = [(project, "dependencies"), (table(data, "tool", "uv"), "dev-dependencies")]
    for holder, key in (*lists, *((each, key) for each in groups for key in each)):
        if isinstance(holder.get(key), list):
            holder[key] = _replaced(holder[key], "code" if holder is project else "tests", visit)
    main, others = table(poetry, "dependencies"), table(poetry, "group").values()
    for holder in (main, table(poetry, "dev-dependencies"), *(table(each, "dependencies") for each in others)):
        for name in [name for name in holder if visit(name, "code" if holder is main else "tests") is not None]:
            del holder[name]
    return "" if repr(data) == before else TOML.dump(data)


def _in_setup_cfg(data: Data, visit: _Visit) -> str:
    options, extras = table(data, "options"), table(data, "options.extras_require")
    for holder, key in ((options, "install_requires"), (options, "tests_require"), *((extras, key) for key in extras)):
        if key in holder:
            lines = _replaced(holder[key].split("\n"), "code" if key == "install_requires" else "tests", visit)
            holder[key] = "".join(f"\n{line}" for line in lines if line)
    return INI.dump(data)


def _in_script(text: str, visit: _Visit) -> str:
    script, seen, is_changed = _parsed(text), set[ast.AST](), False
    for name, value in _named_values(script):
        lists = (each for each in ast.walk(value) if isinstance(each, ast.List | ast.Tuple) and each not in seen)
        for node in list(lists) if _HOLDS_REQUIREMENTS.search(name) else ():
            seen.add(node)
            old = [each.value if isinstance(each, ast.Constant) else each for each in node.elts]
            if (new := _replaced(old, "tests" if _FOR_TESTS.search(name) else "code", visit)) != old:
                node.elts, is_changed = [e if isinstance(e, ast.expr) else ast.Constant(e) for e in new], True
    return ast.unparse(script) if is_changed else text


def _parsed(text: str) -> ast.Module:
    with suppress(SyntaxError, ValueError, RecursionError):
        return ast.parse(text)
    return ast.Module([], [])


def _named_values(script: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(script):
        if isinstance(node, ast.keyword) and node.arg:
            yield node.arg, node.value
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            yield node.targets[0].id, node.value


@dataclass(frozen=True)
class Project:
    """What the manifests of one folder say without being run."""

    tree: Tree
    folder: str

    @cached_property
    def pyproject(self) -> Data:
        return TOML.read(join(self.folder, "pyproject.toml"), self.tree)

    @cached_property
    def _config(self) -> Data:
        return INI.read(join(self.folder, "setup.cfg"), self.tree)

    @cached_property
    def _arguments(self) -> Data:
        """The plain values that `setup.py` hands to `setup`, also by way of a variable."""
        script, found = _parsed(self.tree.text(join(self.folder, "setup.py"))), {}
        variables = dict(reversed(list(_named_values(script))))
        calls = (each for each in ast.walk(script) if isinstance(each, ast.Call))
        for each in (each for call in calls if ast.unparse(call.func).endswith("setup") for each in call.keywords):
            value = variables.get(each.value.id, each.value) if isinstance(each.value, ast.Name) else each.value
            with suppress(ValueError, TypeError):
                found[each.arg or ""] = ast.literal_eval(value)
        return found

    def stated(self, key: str) -> str:
        """Returns its name or its version, or "" where that is worked out as it is built."""
        tables = (table(self.pyproject, "project"), table(self.pyproject, "tool", "poetry"), self._arguments)
        values = (each.get(key) for each in (*tables, table(self._config, "metadata")))
        return next((each for each in values if isinstance(each, str) and re.fullmatch(r"\w[\w.+!-]*", each)), "")

    def needs(self, extras: Sequence[str] = ()) -> list[str]:
        project = table(self.pyproject, "project")
        optional = table(project, "optional-dependencies") | table(self._arguments, "extras_require")
        listed = [project.get("dependencies"), self._arguments.get("install_requires"), *map(optional.get, extras)]
        texts = [table(self._config, "options").get("install_requires", "")]
        texts += (table(self._config, "options.extras_require").get(extra, "") for extra in extras)
        lines = [*(line for each in listed for line in strings(each)), *"\n".join(texts).splitlines()]
        return [line for line in lines if required(line)]

    @property
    def entry_points(self) -> dict[str, Data]:
        project, poetry = table(self.pyproject, "project"), table(self.pyproject, "tool", "poetry")
        groups = table(project, "entry-points") | table(poetry, "plugins")
        scripts = table(project, "scripts") | table(poetry, "scripts")
        return {name: table(groups, name) for name in groups} | {"console_scripts": scripts}

    @property
    def roots(self) -> list[str]:
        """The folders that its modules are imported from."""
        tool, options = table(self.pyproject, "tool"), table(self._config, "options")
        wheel, listed = table(tool, "hatch", "build", "targets", "wheel"), table(tool, "poetry").get("packages")
        named = [
            table(tool, "setuptools", "package-dir").get(""),
            table(self._arguments, "package_dir").get(""),
            table(tool, "maturin").get("python-source"),
            table(tool, "uv", "build-backend").get("module-root"),
            table(tool, "pdm", "build").get("package-dir"),
            *re.findall(r"(?m)^\s*=\s*(\S+)", options.get("package_dir", "")),
            *strings(table(tool, "setuptools", "packages", "find").get("where")),
            *(table(each).get("from") for each in (listed if isinstance(listed, list) else ())),
            *(each.rstrip("/").rpartition("/")[0] for each in strings(wheel.get("packages"))),
        ]
        if stated := [each for name in strings(named) if self.tree.is_folder(each := join(self.folder, name))]:
            return list(dict.fromkeys(stated))
        source = join(self.folder, "src")
        is_root = self.tree.under(source, (".py",)) and join(source, "__init__.py") not in self.tree
        return [source if is_root else self.folder]
