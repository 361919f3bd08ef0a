"""The first code on a remote host: saves the sources that came with it, and starts a server from them."""

import importlib
import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path


def boot(folder: str, version: str, sources: "dict[str, str]", lost_after: float) -> None:
    if sys.version_info < (3, 9):  # noqa: UP036 (this is the host's Python)
        sys.exit(f"Python 3.9 or newer is needed, and {sys.executable} is older")
    home = Path(os.path.expanduser("~"), os.path.expanduser(folder)).resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if home.stat().st_uid != os.geteuid() or home.stat().st_mode & stat.S_ISVTX:
        sys.exit(f"{home} is shared, and cannot be made private: set the host's `folder` to a new one inside it")
    home.chmod(0o700)
    code = home / "code" / version
    if not code.exists():  # `atomic.new_folder` is not here until this has run
        code.parent.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=code.parent))
        for name, source in sources.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(source, encoding="utf-8")
        try:
            draft.rename(code)
        except OSError:  # another slot was first
            shutil.rmtree(draft)
    sys.path.append(str(code))
    importlib.import_module("bondsmith.hosts.runtime.server").serve(str(home), lost_after)
