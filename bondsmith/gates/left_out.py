"""What a Gate goes without, though its user has it or the repo names it, and which of that a text is about."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bondsmith.base.environment import child_environment
from bondsmith.base.files import small_text
from bondsmith.base.redaction import is_secret
from bondsmith.config.repo import Gate
from bondsmith.facts.results import TestResult, function_of, within
from bondsmith.facts.runs import RETURNS_EARLY, Lack
from bondsmith.gates.setup import GateCaller, TreeSetup
from bondsmith.gates.user_deps.links import COMPILED
from bondsmith.runners.paths import matches
from bondsmith.runners.port import Runner
from bondsmith.runners.reasons import Reasons
from bondsmith.runners.recipes import Recipes
from bondsmith.runners.registry import caches, dependency_folders
from bondsmith.runners.tables import JSON, table
from bondsmith.runners.tree import Tree, folder_of, join

MAX_WORDS = 500
_READ_VARIABLE = re.compile(
    r"""(?:(?i:getenv|lookupenv)\(|\benv(?:iron)?(?:\.get\(|\[|\(|::var(?:_os)?\()|\bconfig\()\s*["'](\w+)["'](\s*,)?"""
    r"""|\benv\.([A-Z_][A-Z\d_]*)\b|["'](\w+)["'] +(?:not +)?in +(?:os\.)?environ"""
)
_TURNS_TESTS_OFF = re.compile(r"CI|GITHUB_ACTIONS|TRAVIS|\w*(SKIP|OFFLINE|DISABLE)\w*|NO_\w+")
_LOOKS_FOR_A_FILE = re.compile(r"(?i)exist|is_?(file|dir)|stat(Sync)?\(|access|glob|(list|read|iter)_?dir|open\(")
_IS_MISSING = re.compile(
    r"(?i)no such file|ENOENT|not found|(does ?n.t|not) exist|(can ?not|could ?n.t|could not|unable to|failed to) "
    r"(find|read|open|load|resolve|import|locate)|no module named|no matching files|missing"
)
_ENV_FILE = re.compile(r"(^|/)(\.env(\.\w+)*|[\w.-]+\.env)$")
_SETS_A_VARIABLE = re.compile(r"^[ \t]*(?:export +)?(\w+) *= *[^\s#]", re.M)
_LOADS_ENV_FILES = re.compile(
    r"(?i)dotenv|decouple|django.environ|\benvirons\b|pydantic.settings|env.file|['\"/]\.env\b"
)
_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "package.json", "go.mod", "Cargo.toml"),
    *("requirements.txt", "requirements-dev.txt", "conftest.py", "settings.py"),
)
_BUILT = re.compile(r"(^|/)(dist|build|lib|out|esm|cjs|target|bin)(/|$)|_pb2(_grpc)?\.py$|\.(pb\.go|wasm)$")
_NO_MODULE = re.compile(r"No module named '(\w+)'")
_LISTS_PACKAGES = re.compile(r"requirements.*\.(txt|in)$|(^|/)(pyproject\.toml|setup\.(py|cfg)|tox\.ini)$")
_SUFFIXES = ("", ".py", ".js", ".ts", ".json")


@dataclass(frozen=True)
class LeftOut:
    caller: GateCaller
    gate: Gate
    setup: TreeSetup
    tree: Tree
    submodules: tuple[str, ...]  # that could not be fetched
    is_local: bool  # a remote Gate has its host's variables

    @property
    def is_anything(self) -> bool:
        return bool(self._withheld or self._ignored or self.submodules)

    def explaining(self, tests: Iterable[TestResult], runner: Runner | None) -> Iterator[tuple[TestResult, Lack]]:
        """Pairs each of some failed and skipped tests with what it lacks. The rows of a test mostly share that."""
        reasons, known = Reasons(runner, self.tree) if runner else None, dict[TestResult, list[Lack]]()
        for test in tests:
            if (key := test.but(row="")) not in known:
                known[key] = list(dict.fromkeys(self._lacked_by(test, reasons)))
            yield from ((test, lack) for lack in known[key])

    def unseen_skips(self, reported: Iterable[TestResult], runner: Runner) -> Iterator[tuple[TestResult, Lack]]:
        """Finds the tests that return at once for want of a variable, or are then not declared. No report tells."""
        if not (names := [*self._withheld, *self._in_env_files]):
            return
        mention = re.compile(rf"""["'.]({"|".join(map(re.escape, names))})\b""".encode(errors="replace"))
        outcomes, reasons = {function_of(test): test for test in reported}, Reasons(runner, self.tree)
        files = {test.file for test in outcomes} | set(filter(runner.is_test, self.tree.under(".", runner.suffixes)))
        for file in sorted(file for file in files if mention.search(self.tree.source(file))):
            for each in (each for each in runner.declared(file, self.tree) if each.expected):
                if not (own := outcomes.get(each.function)) or own.outcome == "passed":
                    test = TestResult(file=file, name=each.name, outcome="skipped", output=RETURNS_EARLY if own else "")
                    guard = reasons.of_guard(test, is_reported=bool(own))
                    if any(self._read_in(guard)):
                        yield from ((test, lack) for lack in dict.fromkeys(self._in_skip(guard, "", file)))

    def _lacked_by(self, test: TestResult, reasons: Reasons | None) -> Iterable[Lack]:
        if reasons and test.outcome == "skipped":
            return self._in_skip(*reasons.of_skip(test), test.file)
        named = [*self._in_failure(test.output, test.file)] or [*self._packages_in(test.output)]
        return named or self._read_in(reasons.read_by(test) if reasons else "")

    def _packages_in(self, output: str) -> Iterator[Lack]:
        """Yields the Python packages that are not installed, though the repo lists them. An older commit may."""
        for name in _NO_MODULE.findall(output):
            is_own = any(name in path.removesuffix(".py").split("/") for path in self.tree.files)
            lists = (self.tree.text(path) for path in self.tree.files if _LISTS_PACKAGES.search(path))
            listed = re.compile(rf"""(?im)(^\s*|["']){name.replace("_", "[-_]")}\s*($|["'<>=~!\[;])""")
            if not is_own and any(map(listed.search, lists)):
                yield Lack("package", name)

    def _in_failure(self, output: str, file: str) -> Iterator[Lack]:
        """Yields what the errors in an output name. The source that pytest lists does not count."""
        lines = [line for line in output.splitlines() if not line.startswith("[bondsmith]")]
        errors = [line for line in lines if line.startswith(("E ", "> "))] or lines
        yield from self._variables_among(re.findall(r"\w+", "\n".join(errors)), output)
        yield from self._files_among(_named_in("\n".join(filter(_IS_MISSING.search, errors))), file)

    def _read_in(self, source: str) -> Iterator[Lack]:
        """Yields the variables that some source reads, and does not set."""
        names = [name for name, _ in _variables_read(source)]
        sets = r"""(?i:setenv|stubenv|set_var)\(\s*["']{0}\b|\b{0}["']?\]?\s*(=(?!=)|:)"""
        return self._variables_among((name for name in names if not re.search(sets.format(name), source)), source)

    def _in_skip(self, condition: str, reason: str, file: str) -> Iterator[Lack]:
        """Yields what a skip's condition looks for. Nothing, if it also wants a switch that the user has not set."""
        known = {*self.caller.env, *self.gate.env, *self._in_env_files}
        for name, has_default in _variables_read(condition):
            is_switch = not is_secret(name, "some value") and not _TURNS_TESTS_OFF.fullmatch(name)
            if is_switch and not has_default and name not in known and f"{name}=" not in self.gate.run:
                return
        strings = [found[2] for found in re.finditer(r"""(["'`])([^"'`\n]*)\1""", condition)]
        read = [name for name, _ in _variables_read(condition)]
        read += re.findall(r"\w+", " ".join(re.findall(r"\{([^{}]*)\} *= *process\.env\b", condition)))
        yield from self._variables_among([*read, *strings, *re.findall(r"\w+", reason)], self.tree.text(file))
        if _LOOKS_FOR_A_FILE.search(condition):
            joined = ["/".join(strings[start : start + size]) for size in (3, 2) for start in range(len(strings))]
            yield from self._files_among([*strings, *joined], file)
        modules = re.findall(r"""(?:import(?:orskip)?|from|require)[ (]+["']?(\.*\w*[./][\w./-]+)""", condition)
        modules += (".".join(each) for each in re.findall(r"from ([\w.]+) import (\w+)", condition))
        yield from self._files_among([*modules, *_named_in(reason)], file)

    # Variables

    @cached_property
    def _withheld(self) -> dict[str, Lack]:
        caller = self.caller
        available = child_environment(caller.env, tokens=caller.tokens)
        secrets = {name: Lack("variable", name) for name in caller.access.withheld(available)}
        tokens = {name: Lack("token", name) for name in caller.tokens if caller.env.get(name)}
        return {name: lack for name, lack in (secrets | tokens).items() if self.is_local and name not in self.gate.env}

    @cached_property
    def _in_env_files(self) -> dict[str, str]:
        """The ignored file that sets each variable."""
        files = [path for path in self._ignored if _ENV_FILE.search(path)]
        texts = {path: small_text(self._checkout / path) for path in sorted(files, key=len, reverse=True)}
        return {name: path for path, text in texts.items() for name in _SETS_A_VARIABLE.findall(text)}

    def _variables_among(self, words: Iterable[str], beside: str) -> Iterator[Lack]:
        """A file of variables counts only where the project, or the text `beside`, shows that such files are loaded."""
        for word in dict.fromkeys(words):
            if word in self._withheld:
                yield self._withheld[word]
            elif word in self._in_env_files and word.isupper() and word not in (*self.caller.env, *self.gate.env):
                manifests = (self.tree.text(path) for name in _MANIFESTS for path in self.tree.named(name))
                if any(map(_LOADS_ENV_FILES.search, (beside, *manifests))):
                    yield Lack("file", self._in_env_files[word])

    # Files

    @property
    def _checkout(self) -> Path:
        return self.setup.source or Path()

    @cached_property
    def _ignored(self) -> list[str]:
        """The user's ignored files and folders, less those that the Gate is given or makes for itself."""
        setup = self.setup
        given = (*setup.copied, *setup.user_deps.paths, *setup.table.keep, *setup.extensions.borrowed)
        left = (path for path in setup.user_deps.ignored if not any(within(path, each) for each in given))
        return [
            path
            for path in left
            if not (matches(caches(), path) or matches(caches(), f"{path}/") or path in self.tree)
            and path.rpartition("/")[2] not in dependency_folders()
            and not (COMPILED.search(path) and setup.extensions.builds)
        ]

    def _files_among(self, words: Iterable[str], file: str) -> Iterator[Lack]:
        if not (self._ignored or self.submodules):
            return
        bases = list(dict.fromkeys((self.gate.cwd, ".", folder_of(file), join(self.gate.cwd, "src"))))
        for word in list(dict.fromkeys(words))[:MAX_WORDS]:
            if lack := next(filter(None, map(self._lack_of, _paths_for(word, bases))), None) or self._by_name(word):
                yield lack

    def _lack_of(self, path: str) -> Lack | None:
        if submodule := next((each for each in self.submodules if within(path, each)), None):
            return Lack("submodule", submodule)
        for each in self._ignored:
            is_module = COMPILED.search(each) and each.startswith(f"{path.removesuffix('.py')}.")
            if is_module or (within(path, each) and os.path.lexists(self._checkout / path)):
                return self._of_ignored(each)
        return None

    def _by_name(self, word: str) -> Lack | None:
        """Finds what a word names by its last parts alone, since source often computes the folder."""
        if submodule := next((each for each in self.submodules if each.endswith(f"/{word.split('/')[0]}")), None):
            return Lack("submodule", submodule)
        is_file = "." in word and not word.startswith(("/", "~"))
        found = next((each for each in self._ignored if is_file and each.endswith(f"/{word}")), None)
        return self._of_ignored(found) if found else None

    def _of_ignored(self, path: str) -> Lack:
        """What is built from the code must be built again: a copy would stand for the change's code."""
        if not (COMPILED.search(path) or _BUILT.search(path)):
            return Lack("file", path)
        cwd, recipes = self.gate.cwd, Recipes(is_make=True)
        list(recipes.read(self.tree.text(join(cwd, "Makefile"))))
        targets = [path.removeprefix(f"{cwd}/"), "build", "compile", "generate", "proto", "all"]
        commands = [f"make {target}" for target in targets if recipes.has(target) and re.fullmatch(r"[\w./-]+", target)]
        if "build" in table(JSON.read(join(cwd, "package.json"), self.tree), "scripts"):
            commands.append("npm run build")
        if COMPILED.search(path) and join(cwd, "setup.py") in self.tree:
            commands.append("python setup.py build_ext --inplace")
        return Lack("built", path, "".join(commands[:1]))


def _variables_read(source: str) -> Iterator[tuple[str, bool]]:
    """Yields each name, and whether it is given a default."""
    return ((found[1] or found[3] or found[4], bool(found[2])) for found in _READ_VARIABLE.finditer(source))


def _named_in(message: str) -> Iterator[str]:
    """Yields the words of a message that could be a path or a module: those in quotes, or with a dot or a slash."""
    for name, module in re.findall(r"cannot import name '(\w+)' from '([\w.]+)'", message):
        yield f"{module}.{name}"
    # A package that is not installed may well have the name of an ignored folder, such as `build`.
    yield from (f"{name}.py" for name in _NO_MODULE.findall(message))
    quoted = (found[2] for found in re.finditer(r"""(["'`])([^"'`\n]+)\1""", message))
    yield from (word for word in quoted if f"named '{word}'" not in message and f"import '{word}'" not in message)
    yield from (word for each in re.findall(r"[\w./@+~-]+", message) if re.search(r"[./]", word := each.rstrip(".")))


def _paths_for(word: str, bases: Iterable[str]) -> Iterator[str]:
    """Yields the paths from the root that a word may stand for."""
    if word.startswith("/"):
        if inside := re.search(r"/checkouts/\d+/tree/(.+)", word):
            yield inside[1]
    elif word.strip("./"):
        stems = [word, word.replace(".", "/")] if re.fullmatch(r"\w[\w.]*", word) else [word]
        yield from (join(base, stem + suffix) for base in bases for stem in stems for suffix in _SUFFIXES)
