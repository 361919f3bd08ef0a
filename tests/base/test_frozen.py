import subprocess
import sys
from pathlib import Path

import pytest

CHANGES = """
from bondsmith.driver.effects import Changes
from bondsmith.driver.state import Lane

def change(changes: Changes, lane: Lane) -> None:
    lane.but(status="held", index=1).with_attempt(skip_work=True)
    lane.but(statsu="held")
    lane.but(index="x")
    lane.with_attempt(on_failure="stop")
    changes.update(phaze="x")
    changes.rest(lane, "held", "bugdet", "")
    changes.emit({"type": "branch_moved", "haeds": {}})
"""


@pytest.mark.slow
def test_mypy_refuses_a_misspelt_or_mistyped_change_of_state(tmp_path):
    (file := tmp_path / "example.py").write_text(CHANGES)
    mypy = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path / "cache", file]
    lines = subprocess.run(mypy, cwd=Path(__file__).parents[2], capture_output=True, text=True).stdout.splitlines()
    assert {int(line.split(":")[1]) for line in lines if ": error: " in line} == set(range(7, 13)), lines
