"""Tells a project's own version number from a constant that only looks like one."""

import re

from bondsmith.runners.tables import file_type, table
from bondsmith.runners.tree import Tree, join, parents

NUMBER = re.compile(r"v?\d+(\.\d+)+([-.+]?[a-zA-Z][\w.+-]*|[-+]\d+)?")
_TUPLE = re.compile(r"""\(?\d+(,\d+)+(,(\d+|None|["'][\w.]*["']))*,?\)?""")
# By the suffix of the source: each manifest, with a table that may have the version. Any other suffix is JavaScript's.
_DECLARED: dict[str, tuple[tuple[str, ...], ...]] = {
    "py": (("pyproject.toml", "project"), ("pyproject.toml", "tool", "poetry"), ("setup.cfg", "metadata")),
    "rs": (("Cargo.toml", "package"), ("Cargo.toml", "workspace", "package")),
    "go": (),
}
_NAMES = re.compile(r"(?i)_*((package|pkg|lib|library|app|sdk|cli)_?)?version(_?(info|tuple|string))?_*")
_FILES = re.compile(
    r"(?i)(.*/)?_*(version|about|meta|metadata)_*\.\w+|(src/)?\w+/__init__\.py"
    r"|(cmd/.*/)?(?!(api|proto|protocol|schema|format|wire)\.)\w+\.go"
)
_PARTS = re.compile(r"(?i)_*(version_?)?(major|minor|patch|micro|build)(_?version)?_*")
_OWN_FILE = re.compile(r"(src/)?(\w+/)?_*version_*\.\w+")


def is_own_version(name: str, literal: str, path: str, tree: Tree) -> bool:
    """Whether a top-level constant holds the version of the project, and not that of a protocol or a format."""
    value = "".join(literal.split())
    if _PARTS.fullmatch(name):
        return bool(_OWN_FILE.fullmatch(path) and re.fullmatch(r"\d+|0x[\da-f]+", value))
    if _TUPLE.fullmatch(value):
        number = ".".join(re.findall(r"\d+", value)[:3])
    elif not (value[:1] in "\"'`" and NUMBER.fullmatch(number := value.strip("\"'`"))):
        return False
    if not _NAMES.fullmatch(name):
        return False
    if name.startswith("__") and name.endswith("__"):
        return True
    if declared := _declared(path, tree):
        return number.lstrip("v") == declared
    return bool(_FILES.fullmatch(path)) and (number.count(".") > 1 or path.endswith(".py"))


def _declared(path: str, tree: Tree) -> str:
    """Returns the version that the nearest manifest writes out."""
    for folder in parents(path):
        for name, *key in _DECLARED.get(path.rpartition(".")[2], [("package.json",)]):
            data = kind.read(join(folder, name), tree) if (kind := file_type(name)) else {}
            if NUMBER.fullmatch(version := str(table(data, *key).get("version"))):
                return version
    return ""
