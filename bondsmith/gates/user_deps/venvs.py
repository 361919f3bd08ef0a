"""A stand-in for one of the user's virtual environments: it sees the same packages, and installs into itself."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from bondsmith.base.files import small_text

_PYTHON_SCRIPT = re.compile(rb"#![^\n]*python|#!/bin/sh\n'''exec'")
# Both a shell script and a Python one: a `#!` line could not name a path that is long or has a space.
_LAUNCHER = """\
#!/bin/sh
'''exec' "${{0%/*}}/python" "$0" "$@"
' '''
exec(compile(__import__("pathlib").Path({script!a}).read_bytes(), {script!a}, "exec"))
"""


def is_venv(path: Path) -> bool:
    return os.path.isfile(path / "pyvenv.cfg")


def site_packages(venv: Path) -> list[Path]:
    return sorted(venv.glob("lib/*/site-packages")) if is_venv(venv) else []


def active(env: Mapping[str, str]) -> Path | None:
    """Returns the first virtual environment on PATH."""
    folders = (Path(entry).parent for entry in env.get("PATH", "").split(os.pathsep) if entry.startswith("/"))
    return next((folder.resolve() for folder in folders if is_venv(folder)), None)


def leads_into(venv: Path, sources: Sequence[Path]) -> bool:
    """Whether a project of the user's checkout is installed in it, in whatever way."""
    return any(place.is_relative_to(source) for place, _ in _local_installs(venv) for source in sources)


def installed_copies(venv: Path, sources: Sequence[Path], root: Path) -> Iterator[Path]:
    """Yields where the tree has code of which `pip install .` left a copy, so that it can come before that copy."""
    for project, editable in _local_installs(venv):
        if not editable and (source := next((each for each in sources if project.is_relative_to(each)), None)):
            own = root / project.relative_to(source)
            if own.is_dir():
                yield own / "src" if (own / "src").is_dir() else own


def stand_in(venv: Path, target: Path, hook: Path) -> None:
    (target / "bin").mkdir(parents=True)
    shutil.copy(venv / "pyvenv.cfg", target)
    for site in site_packages(venv):
        (own := target / site.relative_to(venv)).mkdir(parents=True)
        # The hook is here as well as on PYTHONPATH, which a command may replace and `python -I` does not read.
        redirect = (
            f"os.path.exists({str(hook)!a}) and exec(pathlib.Path({str(hook)!a}).read_text(), {{'__name__': ''}})"
        )
        (own / "bondsmith.pth").write_text(f"import os, pathlib, site; site.addsitedir({str(site)!a}); {redirect}\n")
        (own / "bondsmith.from").write_bytes(os.fsencode(site))
    (target / "lib64").symlink_to("lib")
    for program in (venv / "bin").glob("*"):
        if program.is_file() and not program.name.lower().startswith("activate"):
            _launcher(program, target / "bin" / program.name)
    activate = (
        f'export VIRTUAL_ENV={shlex.quote(str(target))}\nexport PATH="$VIRTUAL_ENV/bin:$PATH"\ndeactivate() {{ :; }}\n'
    )
    (target / "bin" / "activate").write_bytes(os.fsencode(activate))


def _launcher(program: Path, target: Path) -> None:
    with program.open("rb") as file:
        start = file.read(500)
    if _PYTHON_SCRIPT.match(start):
        target.write_text(_LAUNCHER.format(script=str(program)))
        target.chmod(0o755)
    else:
        target.symlink_to(program)


def _local_installs(venv: Path) -> list[tuple[Path, bool]]:
    """Returns the folder of each project that was installed from one, and whether as editable."""
    sites = site_packages(venv)
    sites += [Path(note) for site in sites if (note := small_text(site / "bondsmith.from"))]
    return [each for site in sites if os.path.isdir(site) for each in _installs_in(site, site.stat().st_mtime_ns)]


@lru_cache(maxsize=64)
def _installs_in(site: Path, changed: int) -> list[tuple[Path, bool]]:
    """A Worker may have written anything here."""
    lines = [line for file in site.glob("*.pth") for line in small_text(file).splitlines()]
    installs = [(Path(os.path.realpath(line)), True) for line in lines if line.startswith("/") and "\0" not in line]
    for record in site.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError):
            found = json.loads(small_text(record))
            folder = Path(unquote(found["url"].removeprefix("file://"))).resolve()
            installs.append((folder, bool(found["dir_info"].get("editable"))))
    return installs
