"""The linters, formatters and type checkers that Bondsmith knows, and where each keeps its config.

Most name their files and sections after themselves, so the table has only what one adds to that.
"""

import re
from collections.abc import Iterator

from bondsmith.runners.tables import Key

_GIT = ".gitignore .ignore"
_PYRIGHT = "pyrightconfig.json .basedpyright/ typings/ pyright: basedpyright:"
_TYPESCRIPT = "tsconfig*.json jsconfig*.json"
_FLAKE8 = "pycodestyle: flake8:"
# Each word is a pattern as in .gitignore, or with a colon at its end another tool, whose files this one reads too.
_OTHER_FILES = {
    "ruff": _GIT,
    "black": _GIT,
    "isort": ".editorconfig",
    "flake8": _FLAKE8,
    "pflake8": _FLAKE8,
    "mypy": "mypy-baseline.txt",
    "dmypy": "mypy:",
    "pyright": _PYRIGHT,
    "basedpyright": _PYRIGHT,
    "ty": _GIT,
    "pyrefly": _GIT,
    "coverage": "",
    "eslint": f"eslint-suppressions.json {_TYPESCRIPT}",
    "xo": f"{_GIT} eslint:",
    "standard": _GIT,
    "oxlint": f"{_GIT} eslint:",
    "biome": f"{_GIT} .editorconfig",
    "prettier": f"{_GIT} .editorconfig",
    "dprint": _GIT,
    "tsc": _TYPESCRIPT,
    "tsgo": _TYPESCRIPT,
    "vue-tsc": _TYPESCRIPT,
    "svelte-check": _TYPESCRIPT,
    "markdownlint-cli2": "markdownlint:",
    "depcruise": ".dependency-cruiser*",
    "golangci-lint": "golangci:",
    "clippy": "",
    "rustfmt": "",
    "cargo-deny": "deny:",
    "shfmt": ".editorconfig",
    "rubocop": ".rubocop_todo.yml",
    "phpstan": "phpstan*.neon*",
    "clang-tidy": "",
    "clang-format": "",
    "lint-imports": "importlinter:",
    "typos": f"{_GIT} _typos.toml",
    "semgrep": _GIT,
    "detect-secrets": ".secrets.baseline",
    "rg": f"{_GIT} .rgignore",
} | dict.fromkeys(
    """pylint pycodestyle pydocstyle pyflakes bandit vulture codespell deptry yapf pytype interrogate sqlfluff
    stylelint jshint knip cspell markdownlint nyc c8 staticcheck revive shellcheck hadolint yamllint actionlint tflint
    swiftlint luacheck gitleaks taplo vale""".split(),  # noqa: SIM905
    "",
)
_SUFFIXES = ("toml", "ini", "cfg", "conf", "json", "jsonc", "json5", "yaml", "yml")
_ANOTHER = re.compile(r"[a-z][\w-]*lint(er)?")
_PACKAGES = {"@biomejs/biome": "biome", "typescript": "tsc"}
KNOWN = tuple(_OTHER_FILES)
# What the tools that are written in Python import, beyond the standard library.
TEST_LIBRARIES = frozenset({"sitecustomize", "usercustomize", "_pytest", "pluggy", "iniconfig"})
PYTHON_LIBRARIES = TEST_LIBRARIES | {
    *("mccabe", "pyflakes", "pycodestyle", "astroid", "isort", "mypy_extensions", "typing_extensions"),
    *("click", "pathspec", "packaging", "platformdirs", "tomli", "tomlkit", "yaml", "nodeenv"),
}


def linter_named(word: str) -> str | None:
    """Returns the linter that a program's or a package's name stands for."""
    name = re.sub(r"(?<=.)(@|==).*", "", word)
    name = _PACKAGES.get(name, name.rpartition("/")[2])
    return name if name in _OTHER_FILES or _ANOTHER.fullmatch(name) else None


def config_patterns(linter: str) -> Iterator[str]:
    """Yields patterns, as in .gitignore, of the files that are all config."""
    yield from (word for word in _OTHER_FILES.get(linter, "").split() if not word.endswith(":"))
    for name in _names(linter):
        yield from (f".{name}", f".{name}.*", f".{name}rc", f".{name}rc.*", f"{name}rc", f"{name}rc.toml")
        yield from (f".{name}ignore", f".{name}-ignore", f"{name}.config.*")
        yield from (f"{name}.{suffix}" for suffix in _SUFFIXES)


def config_keys(linter: str) -> Iterator[tuple[str, Key]]:
    """Yields the name of each file that may hold other things too, with a key of the linter's in it."""
    for name in _names(linter):
        yield "pyproject.toml", ("tool", name)
        yield from (("package.json", (name + end,)) for end in ("", "Config", "Ignore"))
        yield "package.json", ("bin", name)  # which `npx` prefers to the installed program
        for section in (name, f"{name}[-:.]*", f"tool:{name}", "DEFAULT"):
            yield from ((file, (section,)) for file in ("setup.cfg", "tox.ini"))


def _names(linter: str) -> set[str]:
    return {linter, *(word[:-1] for word in _OTHER_FILES.get(linter, "").split() if word.endswith(":"))}
