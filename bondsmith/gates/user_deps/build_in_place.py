"""Builds the compiled modules of the Python project in the current folder. Runs in the sandbox, in the tree's Python.

Its arguments are when to build (always, if-missing or never), and the modules that the user has built. It fails if one
of those, or one that the build began on, is not there at the end: many projects go on without a module that fails.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_BEGUN = re.compile(r"building '([\w.]+)' extension")
_NOT_SOURCE = ("build", "target", "node_modules", "venv", "__pycache__")


def _folders() -> "Iterator[tuple[Path, list[str]]]":
    for top, folders, files in os.walk("."):
        folders[:] = sorted(name for name in folders if name not in _NOT_SOURCE and not name.startswith("."))
        if "pyvenv.cfg" in files:
            folders.clear()
        else:
            yield Path(top), files


def _modules() -> "list[Path]":
    return [top / name for top, files in _folders() for name in files if name.endswith(tuple(EXTENSION_SUFFIXES))]


def _name(path: "str | Path") -> str:
    return os.path.basename(path).partition(".")[0]


def _commands(scratch: str) -> "Iterator[list[str]]":
    """Yields the ways to build, quickest first. A virtual environment may have no tools, where its Python has."""
    pythons = list(dict.fromkeys([sys.executable, getattr(sys, "_base_executable", sys.executable)]))
    for python in pythons if os.path.isfile("setup.py") else ():
        yield [python, "setup.py", "build_ext", "--inplace", "--force", "-t", scratch, "-b", scratch]
    if shutil.which("uv"):
        yield ["uv", "build", "--wheel", "--python", sys.executable, "--out-dir", scratch]
    for python in pythons:
        yield [python, "-m", "pip", "wheel", "--verbose", "--no-deps", "--wheel-dir", scratch, "."]


def _take_from(wheel: Path, links: Path) -> "Iterator[Path]":
    """Puts each compiled module in its package, and links it where `redirect` prefers it to an installed one."""
    folders = sorted((top for top, _ in _folders()), key=lambda top: len(top.parts))
    links.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel) as archive:
        for member in (Path(each) for each in archive.namelist() if re.search(r"\.(so(\.\d+)*|dylib)$", each)):
            package = member.parent.parts
            own = (top for top in folders if package and top.parts[-len(package) :] == package)
            place = next(own, links / "files" / member.parent) / member.name
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_bytes(archive.read(member.as_posix()))
            link = links / ".".join([*package, _name(member)])
            if link.is_symlink():
                link.unlink()
            link.symlink_to(place.resolve())
            yield place


def _try(command: "list[str]", scratch: str) -> "tuple[int, str, set[str]]":
    """Returns a build's exit code and output, and the modules that it made."""
    entries, stale = set(os.listdir(".")), {module: module.stat().st_ctime_ns for module in _modules()}
    ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    for name in set(os.listdir(".")) - entries:
        if name in ("build", "target") or name.endswith(".egg-info"):
            shutil.rmtree(name)
    made = [module for module in _modules() if stale.get(module) != module.stat().st_ctime_ns]
    for wheel in Path(scratch).glob("*.whl"):
        made += _take_from(wheel, Path(os.environ["BONDSMITH_BUILT"]))
    return ended.returncode, ended.stdout.decode(errors="replace"), set(map(_name, made))


def _build(expected: "set[str]") -> None:
    said = ""
    with tempfile.TemporaryDirectory() as scratch:
        for command in _commands(scratch):
            code, output, made = _try(command, scratch)
            said = said if said and re.search(r"No module named '?(pip|setuptools)", output) else output
            begun = {name.rpartition(".")[2] for name in _BEGUN.findall(output)}
            missing = sorted((expected | begun) - made)
            # A setup.py that cannot import Cython may build nothing, where a wheel's build would install that first.
            is_last = bool(begun) or (not code and "build_ext" not in command)
            if not code and not missing and (made or is_last):
                return
            if is_last:
                break
    sys.exit(said + "".join(f"\nthe module {name} was not built" for name in missing))


def _remove_compiled_python() -> None:
    """Such a module would hide the changes to its Python file, which runs as it is."""
    for module in _modules():
        alike = {each.suffix for each in module.parent.glob(f"{_name(module)}.*")}
        generated = module.with_name(f"{_name(module)}.c")
        if generated.is_file() and b"Generated by Cython" in generated.read_bytes()[:200]:
            alike.discard(".c")
        if ".py" in alike and alike <= {".py", ".pyi", module.suffix}:
            module.unlink()


if __name__ == "__main__":
    when, wanted, there = sys.argv[1], set(map(_name, sys.argv[2:])), set(map(_name, _modules()))
    if when == "always" or (when == "if-missing" and not (there and wanted <= there)):
        _build(wanted)
    _remove_compiled_python()
