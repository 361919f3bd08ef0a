"""An early failure in a user's own Flow, as its Worker, `status` and the page tell it."""

import pytest

from bondsmith.home.paths import Home
from tests.support.sample_repo import GREEN, RED, TESTED, WRONG, init, own_flow, steps, work
from tests.ui.client import dashboard_of

pytestmark = pytest.mark.slow


def test_a_failing_new_test_goes_back_before_the_suite_runs_and_the_rest_is_shown_as_not_reached(user):
    own_flow(user, work("build", "committed", "exit_zero: role:test", "tests_kept", attempts=2))
    prompt = user.folder / "prompt"
    user.worker(f"cat > '{prompt}'\nif [ $BONDSMITH_ATTEMPT = 1 ]; then {RED}\n{WRONG}; else {GREEN}; fi")
    init(user, files=TESTED)
    assert "test_half fails (1 Postcondition not reached)" in user.run("implement", "f").stdout

    first, second = steps(user)["t1", "build"]["attempts"]
    assert [(each["condition"], each["holds"]) for each in first["conditions"]] == [
        ("committed", True),
        ("exit_zero: role:test", False),
    ]
    assert (first["not_reached"], second["not_reached"], len(second["conditions"])) == (["tests_kept"], [], 3)
    runs = [each for each in user.events("f") if each["type"] == "gate_finished" and each["attempt"] == 1]
    assert runs and not any("test_sum" in (user.home / each["folder"] / "result.json").read_text() for each in runs)
    assert all(words in prompt.read_text() for words in ("4 != 2", "Not reached, and still to be met: tests_kept"))
    with dashboard_of(Home(user.home)) as dashboard:
        assert "1 of 3 hold, 1 not reached" in dashboard.get("/features/f/steps/implement/t1/build/1").text
