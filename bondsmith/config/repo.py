"""A repo's `.bondsmith/config.toml`: its Gates, what counts as tests, and its set-up."""

import posixpath
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from bondsmith.base.errors import nearest
from bondsmith.base.frozen import Frozen, Name
from bondsmith.config.access import Access

CONFIG_PATH = ".bondsmith/config.toml"
DETECTED = "detected"  # stands for the file, where there is none
ANY_JUNIT = "junit"  # the runner of a Gate that writes JUnit XML, and of which nothing else is known
_REPORTS = ("junit", "none")
MAX_GATES = 100
MAX_REPEATS = 99
MAX_PATTERNS = 1000
MAX_PATTERN_CHARS = 500
MAX_COMMAND_CHARS = 20_000
MAX_SECONDS = 7 * 24 * 3600


def _inside_repo(path: str) -> str:
    if "\\" in path:
        raise ValueError(f"{path!r} has a backslash: write paths with '/'")
    if path.startswith(("/", "~")) or posixpath.normpath(path).partition("/")[0] == "..":
        raise ValueError(f"{path!r} is outside the repo: write a path from the repo's root")
    return posixpath.normpath(path)


def _not_the_root(path: str) -> str:
    if path == ".":
        raise ValueError("is the whole repo: name a file or folder in it")
    return path


def checked_glob(pattern: str) -> str:
    glob = pattern.strip().removeprefix("!")
    if not glob or glob.startswith("#") or "\n" in glob:
        raise ValueError(f"{pattern!r} matches nothing: write a glob such as 'tests/**'")
    if ".." in glob.split("/") or glob.startswith("~/"):
        raise ValueError(f"{pattern!r} is outside the repo: write a glob from the repo's root")
    if re.search(r"\\(?![*?\[\]!# {])", glob):
        raise ValueError(f"{pattern!r} has a backslash: write globs with '/'")
    if re.search(r"(?<!\\)\{.*,.*\}", glob):
        raise ValueError(f"{pattern!r} has braces, which a glob does not expand: write one glob for each choice")
    if re.search(r"(?<!\\)\[[^\]]*$", glob) or not _ranges_ascend(glob):
        raise ValueError(f"{pattern!r} has a broken [...] range: fix it, or write '\\[' for a bracket")
    return pattern.strip().removesuffix(glob) + re.sub(r"^\./", "/", glob)


def _ranges_ascend(glob: str) -> bool:
    return all(
        low <= high for inside in re.findall(r"(?<!\\)\[(.*?)\]", glob) for low, high in re.findall("(.)-(.)", inside)
    )


def _report(value: str) -> str:
    if value in _REPORTS:
        return value
    if not value.endswith(".xml"):
        raise ValueError(f"{value!r} is no kind of report, nor a glob that ends in .xml: {nearest(value, _REPORTS)}")
    if re.search(r"\{.*,.*\}|\[.*\]|[$\n]|^!|[^/]\*\*|\*\*[^/]", value):
        raise ValueError(f"{value!r} has more than a report's glob can expand: use only '*', '?' and '**/'")
    if value.startswith(("/", "~")) or ".." in value.split("/"):
        raise ValueError(f"{value!r} is outside the Gate's folder: write a glob from there")
    return _inside_repo(value)


def no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, which no program can be given: remove it")
    return text


def _command(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty: write a command for the shell")
    if "\N{NO-BREAK SPACE}" in re.sub("'[^']*'|\"[^\"]*\"", "", text):
        raise ValueError("has a no-break space, at which the shell does not split words: type a plain space")
    return text


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is no name for a variable: use letters, digits and '_'")
    return name


def _has_name(text: str) -> str:
    if "{name}" not in text:
        raise ValueError("does not hold {name}: put it where the test's name goes")
    return text


def _as_text(value: object) -> object:
    """`PORT = 8000` and `DEBUG = true` mean what they would in a shell."""
    return str(value).lower() if isinstance(value, int | float) else value


Text = Annotated[str, Field(max_length=MAX_COMMAND_CHARS), AfterValidator(no_nul)]
Command = Annotated[Text, AfterValidator(_command)]
RepoPath = Annotated[Text, AfterValidator(_inside_repo)]
Glob = Annotated[str, Field(max_length=MAX_PATTERN_CHARS), AfterValidator(no_nul), AfterValidator(checked_glob)]
Globs = Annotated[tuple[Glob, ...], Field(max_length=MAX_PATTERNS)]
Report = Annotated[str, Field(max_length=MAX_PATTERN_CHARS), AfterValidator(no_nul), AfterValidator(_report)]
InnerPath = Annotated[RepoPath, AfterValidator(_not_the_root)]
RepoPaths = Annotated[tuple[InnerPath, ...], Field(max_length=MAX_PATTERNS)]
Value = Annotated[Text, BeforeValidator(_as_text)]
Variables = dict[Annotated[str, AfterValidator(_variable)], Value]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS, strict=True)]


class CanaryTemplate(Frozen):
    """A test that must fail, for a runner whose language Bondsmith does not write."""

    text: Annotated[Text, AfterValidator(_has_name)]
    file: InnerPath | None = None  # it is appended here, or else to a test file that ran


class Tests(Frozen):
    runner: str | None = None
    paths: Globs = ()
    flaky: tuple[str, ...] = ()
    skip_without: tuple[str, ...] = ()  # the variables and paths for want of which a test may be skipped
    canary: CanaryTemplate | None = None
    full_runs: bool = False  # whether every run of the proof is to be of the whole suite


class Gate(Tests):
    run: Command
    role: Name | None = None
    report: Report | None = None  # None: Bondsmith arranges one, where it knows the runner
    timeout: Seconds = 600
    cwd: RepoPath = "."
    env: Variables = Field(default_factory=dict)
    before: Command | None = None
    after: Command | None = None
    exclusive: bool = False
    label: str | None = None
    pool: bool = True  # False: it runs only for a condition that names it
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS, strict=True)] = 1  # of the runs whose measures are compared
    uses: tuple[Name, ...] = Field(default=(), max_length=MAX_PATTERNS)  # other repos, which it finds at ../NAME

    @property
    def shell_text(self) -> str:
        """All of it in which a variable may be named."""
        return " ".join(filter(None, (self.before, self.run, self.after, *self.env.values())))

    @property
    def writes_report(self) -> bool:
        """Whether the command is to write JUnit XML by itself, to $BONDSMITH_REPORT or to `report_files`."""
        return "BONDSMITH_REPORT" in self.run if self.report is None else self.report != "none"

    @property
    def report_files(self) -> str | None:
        """The glob of the JUnit files that the command writes, from its folder."""
        return None if self.report in _REPORTS else self.report


class Setup(Frozen):
    run: Command | None = None
    env: Variables = Field(default_factory=dict)
    when_changed: RepoPaths = ()
    keep: RepoPaths = ()
    copied: RepoPaths = Field(default=(), alias="copy")
    timeout: Seconds = 1800


class RepoConfig(Frozen):
    gates: dict[Name, Gate] = Field(min_length=1, max_length=MAX_GATES)
    tests: Tests = Tests()
    setup: Setup = Setup()
    access: Access = Access()

    @property
    def pool(self) -> tuple[str, ...]:
        return tuple(name for name, gate in self.gates.items() if gate.pool)

    @property
    def test_gates(self) -> tuple[str, ...]:
        """The names of the pool's Gates that give results per test."""
        return tuple(filter(self.has_report, self.pool))

    @property
    def uses(self) -> tuple[str, ...]:
        """The repos that its Gates name. The Gates share one set-up, so each of them gets all."""
        return tuple(dict.fromkeys(name for gate in self.gates.values() for name in gate.uses))

    def with_gates(self, gates: dict[str, Gate]) -> "RepoConfig":
        return self.but(gates=self.gates | gates)

    def role_of(self, gate: str) -> str:
        """A Gate's role, in lower case: `Test` and `test` are one role."""
        return (self.gates[gate].role or gate).casefold()

    def select(self, selector: str) -> tuple[str, ...]:
        """The names of the Gates that `role:ROLE` or `gate:NAME` stands for. A role's are the pool's, if it has any."""
        kind, _, word = selector.partition(":")
        if kind == "role":
            found = tuple(name for name in self.gates if self.role_of(name) == word.casefold())
            return tuple(name for name in found if self.gates[name].pool) or found
        return (word,) if word in self.gates else ()

    def tests_of(self, gate: str) -> Tests:
        """A test Gate's own runner, paths, flaky tests and canary, or else the repo's.

        In a config that `find_config` gave, the paths are from the repo's root and hold the runner's defaults.
        """
        own = self.gates[gate]
        return self.tests.but(**{key: value for key in Tests.model_fields if (value := getattr(own, key))})

    def has_report(self, gate: str) -> bool:
        """Whether a Gate gives results per test. Any other gives only an exit code."""
        own = self.gates[gate]
        known = own.runner or own.writes_report or (self.role_of(gate) == "test" and self.tests.runner)
        return own.report != "none" and bool(known)
