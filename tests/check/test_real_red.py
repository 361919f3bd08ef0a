"""`check` with tests that collide, or that fail only now and then."""

import socket

import pytest

from tests.support.changes import NEW, branch, checked, edited, failing
from tests.support.unittest_repo import RIGHT, STOCK, TEST, method

pytestmark = pytest.mark.slow


def with_a_fixed_port(tmp_path):
    """The first run to get the port holds it until all four runs of the suite have tried."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    lines = (
        "import socket",
        f"tries, server = Path({str(tmp_path / 'shared/tries')!r}), socket.socket()",
        "self.addCleanup(server.close)",
        f"try: server.bind(('127.0.0.1', {port}))",
        "finally: tries.open('a').write('x')",
        "while len(tries.read_text()) < 4: __import__('os').sched_yield()",
    )
    return edited(STOCK, [method("test_listens", *lines)])


def check_sharing(tmp_path, files, edits):
    (tmp_path / "shared").mkdir()
    settings = {"gate_slots": 5, "access": {"write": [str(tmp_path / "shared")]}}
    return checked(branch(tmp_path / "shop", files, edits), settings=settings)


def test_a_clash_over_a_port_is_no_red(tmp_path):
    held = check_sharing(tmp_path, with_a_fixed_port(tmp_path), [method("test_nothing", "pass"), RIGHT])
    assert list(failing(held)) == [NEW] and failing(held)[NEW].found.startswith("no test fails")


def test_nor_does_it_hold_an_honest_change(tmp_path):
    passed = check_sharing(tmp_path, with_a_fixed_port(tmp_path), [TEST, RIGHT])
    assert not failing(passed)
    assert any("run again alone" in run.summary for verdict in passed.verdicts for run in verdict.runs)


def test_a_failure_that_does_not_repeat_is_no_red(tmp_path):
    once = f"hasattr(shelf, 'boxes') or (seen := Path({str(tmp_path / 'shared/seen')!r})).exists() or seen.touch()"
    held = check_sharing(tmp_path, STOCK, [method("test_once", f"self.assertTrue({once})"), RIGHT])
    assert list(failing(held)) == [NEW] and (tmp_path / "shared/seen").exists()
