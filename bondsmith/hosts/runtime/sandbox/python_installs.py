"""Makes `pip install` work outside a virtual environment, by way of a job's own `PYTHONUSERBASE`.

Python runs the `.pth` files that it finds there as it starts, unless it is in a virtual environment.
"""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Mapping

from bondsmith.base.files import stamp

_ADD_SITE = "import site; site.addsitedir({!a})\n"
PYENV_HOOKS = "pyenv.d"
_NO_REHASH = "pyenv-rehash() { :; }; export -f pyenv-rehash\n"  # it would fail the install, as shims are read-only
_INSTALL_FOR_USER = (
    "import os, sys; any(os.path.basename(each).startswith('pip') for each in getattr(sys, 'orig_argv', sys.argv)[:3])"
    " and os.environ.setdefault('PIP_USER', '1')\n"
)


def hooks(env: Mapping[str, str], users_home: str, *, sees_read_only: bool) -> dict[str, str]:
    """Returns the files to put there, by their place.

    One kind adds the packages of the user's own `pip install --user`. Another tells pip that the Python itself
    cannot be written, unless it `sees_read_only` mounts and so can tell by itself.
    """
    base = os.path.join(users_home, ".local")
    sites = glob.glob(f"{glob.escape(base)}/lib/python*/site-packages")
    found = {f"{os.path.relpath(site, base)}/users.pth": _ADD_SITE.format(site) for site in sites}
    for folder in () if sees_read_only else env.get("PATH", "").split(os.pathsep):
        for python in _pythons(folder, stamp(folder)):
            found[f"lib/{os.path.basename(python)}/site-packages/pip.pth"] = _INSTALL_FOR_USER
    return found | ({f"{PYENV_HOOKS}/exec/bondsmith.bash": _NO_REHASH} if has_pyenv(env, users_home) else {})


@functools.lru_cache(maxsize=256)
def _pythons(folder: str, changed: object) -> list[str]:
    return glob.glob(f"{glob.escape(folder)}/python3.*[0-9]")


def has_pyenv(env: Mapping[str, str], users_home: str) -> bool:
    return os.path.isdir(env.get("PYENV_ROOT") or f"{users_home}/.pyenv")
