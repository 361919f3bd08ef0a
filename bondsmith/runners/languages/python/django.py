"""Finds how to run the tests of a Django project or app that has not written it down."""

import re
from collections.abc import Iterator, Sequence

from bondsmith.runners.own_commands.invocations import ROOT, Invocation
from bondsmith.runners.paths import is_foreign
from bondsmith.runners.tree import Tree, folder_of, join, parents

SETTINGS = "DJANGO_SETTINGS_MODULE"
_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py", "tests/run.py")
_NEEDS_DJANGO = re.compile(rb"^(from|import) (django|rest_framework)\b|\bdjango_db\b", re.M)
_NAMED_SETTINGS = re.compile(rf"""{SETTINGS}["'\]]+\s*[,=]\s*["']([\w.]+)["']""")
_CONFIGURES = re.compile(rf"{SETTINGS}|--ds\b|settings\.configure\(|django\.setup\(")


def is_needed(modules: Sequence[str], tree: Tree) -> bool:
    return any(_NEEDS_DJANGO.search(tree.source(path)) for path in modules)


def is_configured(text: str) -> bool:
    """Whether config or source says which settings to use."""
    return bool(_CONFIGURES.search(text))


def usual_commands(folder: str, tree: Tree) -> Iterator[Invocation]:
    """Yields the commands that the project's files suggest, the best first. Some may name a file that is not there."""
    for words in (("manage.py", "test"), *((script,) for script in _SCRIPTS)):
        yield Invocation(("python", *words), folder)
    if settings := settings_variables(folder, tree):
        yield Invocation(("python", "-m", "django", "test"), folder, settings)


def settings_variables(folder: str, tree: Tree) -> dict[str, str]:
    """The variables that select the settings: those that manage.py names, or a module that looks made for tests."""
    if named := _NAMED_SETTINGS.search(tree.text(join(folder, "manage.py"))):
        return {SETTINGS: named[1]}
    named_so = (path for path in tree.under(folder, (".py",)) if "settings" in path.removeprefix(folder))
    found = [path for path in named_so if re.search(rb"INSTALLED_APPS|SECRET_KEY|DATABASES", tree.source(path))]
    if not found:
        return {}
    path = min(found, key=lambda path: (is_foreign(path), "test" not in path, path.count("/"), len(path)))
    root = next((each for each in parents(path) if join(each, "manage.py") in tree), None)
    root = root or (source if path.startswith(f"{(source := join(folder, 'src'))}/") else folder)
    module = (folder_of(path) if path.endswith("/__init__.py") else path.removesuffix(".py")).removeprefix(f"{root}/")
    return {SETTINGS: module.replace("/", ".")} | ({} if root == folder else {"PYTHONPATH": join(ROOT, root)})
