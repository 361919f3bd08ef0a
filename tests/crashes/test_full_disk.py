import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require_sandbox

pytestmark = pytest.mark.slow


def test_a_full_disk_interrupts_a_run_which_goes_on_once_there_is_room(tmp_path):
    require_sandbox("bubblewrap")
    small_home = ["bwrap", "--dev-bind", "/", "/", "--size", str(8 * 2**20), "--tmpfs", tmp_path / "full/home"]
    (tmp_path / "full/home").mkdir(parents=True)
    argv = [*small_home, sys.executable, "-m", "tests.crashes.full_disk", tmp_path]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
