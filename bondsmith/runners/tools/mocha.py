"""Mocha, with the files that its options name, and its `exports` interface, whose tests are not calls."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from bondsmith.config.repo import Gate
from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.javascript.listing import declares_as_it_runs, has_root_hooks
from bondsmith.runners.languages.javascript.packages import NAME, Tool
from bondsmith.runners.languages.javascript.runner import JavaScriptRunner, sources
from bondsmith.runners.languages.javascript.source import FUNCTIONS, parse, pieces
from bondsmith.runners.paths import literal, matches, under
from bondsmith.runners.reports.cases import Case
from bondsmith.runners.script import Script
from bondsmith.runners.syntax import field, normalized, parts, text
from bondsmith.runners.tables import JSON, table
from bondsmith.runners.tree import Tree, join, parents

_CONFIG_SUFFIXES = ("cjs", "js", "mjs", "yaml", "yml", "jsonc", "json")
_CONFIG_FILES = (*(f".mocharc.{suffix}" for suffix in _CONFIG_SUFFIXES), "test/mocha.opts")
_GIVEN_CONFIG = re.compile(r"--(?:config|opts)[ =]['\"]?([\w./-]+)")
_PATH = re.compile(r"(?:[\w./*-]|\{[\w.,]+\})+")
_HOOKS = re.compile(rb"\bmocha(Hooks|Global(Setup|Teardown))\b|^(before|after)(Each)?\(", re.M)
_LOADS_FIRST = re.compile(r"\b(require|file|import)\b| -r ")
_EXPORTS_INTERFACE = re.compile(r"""(--ui|-u|\bui['"]?:)[ ='"]+exports\b""")
_EXPORTED_HOOKS = ("before", "after", "beforeEach", "afterEach")


class Mocha(JavaScriptRunner):
    name = "mocha"
    command = r"(?<![\w.@-])(_|ts-)?mocha(?![\w/-]|\.(?!js\b))"
    tool = Tool(30, name, command, "mocha", "mocha")
    test_paths = (
        *JavaScriptRunner.test_paths,
        *sources("*[-_]test", "*[-_]spec", "*.tests", "tests", "mocha[-.]*setup*", "setup-mocha"),
    )
    config_paths = (".mocharc*", "*.mocharc.*", "mocha.opts")
    manifest_keys = ("mocha",)
    dropped_variables = (*JavaScriptRunner.dropped_variables, "MOCHA_OPTIONS", "MOCHA_WORKER_ID")
    start_error = r"(?:ERROR:|Exception during run:)\S* (.*\n\s+at .*)"
    standalone_test = (
        "{ const specify = Reflect.get(globalThis, 'it') || Reflect.get(globalThis, 'test'); specifyCALL }"
    )
    narrows = lists = shares_a_process = True
    runs_any_name = True
    canary_needs_only = False
    junit_joiner = " "

    @classmethod
    def named_test_paths(cls, gate: Gate, tree: Tree) -> Iterator[str]:
        """Its `--config`, and each file, folder or glob in its options that holds nothing but tests and hooks."""
        options = _options(gate.run, gate.cwd, tree)
        yield from (literal(join(gate.cwd, path)) for path in _GIVEN_CONFIG.findall(options))
        usual, files = under(gate.cwd, cls.test_paths), tree.under(gate.cwd, cls.suffixes)
        for pattern in _patterns(options, gate.cwd, tree):
            others = [path for path in files if matches((pattern,), path) and not matches(usual, path)]
            held = map(tree.source, others)
            if others and all(re.search(cls.test_sign, each) or _HOOKS.search(each) for each in held):
                yield pattern

    def hides_rows(self, path: str, tree: Tree) -> bool:
        return declares_as_it_runs(path, tree.source(path))

    def _is_only_tests(self, path: str, old: Tree, new: Tree) -> bool:
        """Not so if mocha loads it before the others, or if it has a root hook, which is for every test."""
        options = _options(self.gate.run, self.gate.cwd, new)
        if _LOADS_FIRST.search(options) and "/".join(path.rpartition(".")[0].split("/")[-2:]) in options:
            return False
        has_hooks = any(has_root_hooks(path, tree.source(path)) for tree in (old, new))
        return not has_hooks and super()._is_only_tests(path, old, new)

    def _standalone_test(self, path: str, tree: Tree) -> str:
        if not self._takes_exports(tree):
            return self.standalone_test
        if re.search(rb"^export ", tree.source(path), re.M):
            return "export const tTOKEN = ((...given) => given[1])CALL"
        return "Reflect.set.bind(null, module.exports)CALL"

    def _declared(self, path: str, tree: Tree) -> Iterator[SourceTest]:
        yield from super()._declared(path, tree)
        if self.is_test(path) and self._takes_exports(tree) and not self._is_shared(path, tree):
            for titles, function in _exported(parse(path, tree.source(path))):
                yield SourceTest(SEPARATOR.join(titles), normalized(function.child_by_field_name("body")))

    def _takes_exports(self, tree: Tree) -> bool:
        return bool(_EXPORTS_INTERFACE.search(_options(self.gate.run, self.gate.cwd, tree)))

    def _prepare(self, script: Script) -> None:
        super()._prepare(script)
        script.carry("javascript_mocha_files.cjs", "mocha_files.cjs")
        script.carry("javascript_mocha.cjs", "preload.cjs")
        self._start_every_node_with(script)

    def _junit_title(self, case: Case) -> str:
        """The xunit reporter keeps the suites in `classname`, and mocha-junit-reporter has them in `name`."""
        title = super()._junit_title(case)
        return title if title.endswith(case.group) else f"{case.group} {title}"


@lru_cache(maxsize=8)
def _options(run: str, cwd: str, tree: Tree) -> str:
    """The text of all that may give it options. A config may be a program, so it is only searched."""
    manifest = JSON.read(join(cwd, NAME), tree)
    lines = (run, *map(str, table(manifest, "scripts").values()))
    commands = "\n".join(found[0] for line in lines for found in re.finditer(f"(?:{Mocha.command})[^&|;]*", line))
    files = [join(folder, name) for folder in {cwd, *parents(cwd)} for name in _CONFIG_FILES]
    files += (join(cwd, path) for path in _GIVEN_CONFIG.findall(commands))
    return "\n".join([commands, str(table(manifest, "mocha")), *map(tree.text, sorted(files))])


def _patterns(options: str, cwd: str, tree: Tree) -> Iterator[str]:
    """The words that name files of the tree, as patterns from its root."""
    for word in dict.fromkeys(each for found in _PATH.findall(options) for each in _choices(found)):
        path = join(cwd, word)
        if "*" in word and "." in word and not word.startswith(("/", "..")):
            yield from under(cwd, [f"/{join(word)}"])
        elif tree.is_folder(path) and path != cwd:
            yield f"{literal(path)}/"
        else:
            yield from (literal(each) for each in (path, f"{path}.js") if each in tree)


def _choices(word: str) -> list[str]:
    """Spells out a glob that has one `{a,b}`."""
    found = re.fullmatch(r"([^{]*)\{(.*?)\}([^{]*)", word)
    return [found[1] + each + found[3] for each in found[2].split(",")] if found else [word]


def _exported(root: Node) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Yields the titles and the function of each test in what a CommonJS module exports."""
    assignments = (each for statement in parts(root) for each in parts(statement))
    waiting: list[tuple[tuple[str, ...], Node | None]] = [
        ((found[2] or found[3],) if found[1] else (), each.child_by_field_name("right"))
        for each in assignments
        if (found := re.fullmatch(r"""(?:module\.)?exports(\.(\w+)|\[['"](.+)['"]\])?""", field(each, "left")))
    ]
    for titles, value in waiting:
        if value and value.type in FUNCTIONS and titles and titles[-1] not in _EXPORTED_HOOKS:
            yield titles, value
        for member in parts(value) if value and value.type == "object" else ():
            if title := _title(member.child_by_field_name("key") or member.child_by_field_name("name")):
                waiting.append(((*titles, title), member.child_by_field_name("value") or member))


def _title(key: Node | None) -> str:
    """Empty for a key that is computed."""
    if key and key.type == "string":
        return "".join(piece or "" for piece in pieces(key))
    return text(key) if key and key.type == "property_identifier" else ""


RUNNER = Mocha
