"""One contract for every shipped Launcher. The harnesses are the real programs; the model is scripted."""

import os
import sys
from dataclasses import asdict

import anyio
import psutil
import pytest

from bondsmith.config.budget import Budget
from bondsmith.errors import EnvironmentFailed
from tests.support.crew import command
from tests.support.harnesses import PROGRAMS, harness_env
from tests.support.model_server import KEY, LAST_WORDS, Fault
from tests.support.programs import program
from tests.support.repos import git

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
long = pytest.mark.skipif(not os.environ.get("BONDSMITH_LONG"), reason="waits out real retries: set BONDSMITH_LONG=1")
AGENT = os.path.join(os.path.dirname(__file__), "small_agent.py")


@pytest.fixture(params=[*PROGRAMS, "command"])
def settings(request, bench, model):
    """Makes the settings that give all work to one Launcher."""
    name = request.param
    bench.env = harness_env(bench.folder / "user", model.url)
    if name in PROGRAMS:
        program(PROGRAMS[name])
    table = f"[launchers.{name}]\n" if name in PROGRAMS else command(name, f"'{sys.executable}' -IS '{AGENT}'")
    return lambda top="": f'launcher = "{name}"\n{top}\n{table}backoff = 0.01\n'


@pytest.mark.parametrize("sandbox", ["on", "off"])
async def test_edits_tests_and_commits_and_all_of_it_is_recorded(bench, model, settings, sandbox):
    if sandbox == "on":
        program("bwrap")
    test, commit = "python -Bc 'import calc; assert calc.add(1, 2) == 3'", "git commit -qam Mend"
    model.script = [
        ("shell", test),
        ("read", "calc.py"),
        ("edit", "calc.py", "    return a - b", "    return a + b"),
        ("write", f"{bench.docs}/notes.md", "Mended.\n"),
        ("shell", f"{test} && {commit} && env"),
    ]
    outcome = await bench.work(settings(f'sandbox = "{sandbox}"'))
    [session] = bench.sessions
    assert (outcome.how, session.record.exit_code) == ("finished", 0), session.log.read_text()
    assert "a + b" in git(bench.clone, "show", "HEAD:calc.py")
    assert (bench.docs / "notes.md").read_text() == "Mended.\n"
    assert [tuple(action.values()) for action in session.actions()] == [
        ("command", test, "failed"),
        ("read", "calc.py", "ok"),
        ("edit", "calc.py", "ok"),
        ("edit", f"{bench.docs}/notes.md", "ok"),
        ("command", f"{test} && {commit} && env", "ok"),
    ]
    assert asdict(session.record.tokens) == dict(model.billed)
    assert outcome.spent.tokens == model.billed.total()
    assert (session.record.model, session.record.said) == (model.requests[-1]["model"], LAST_WORDS)
    assert "Mend add()." in str(model.requests[0])
    assert b"BONDSMITH_STEP=green" in bench.stored()
    assert KEY.encode() not in bench.stored()


async def test_a_bad_key_stops_at_once_and_says_how_to_log_in(bench, model, settings):
    model.fault = Fault(401)
    with pytest.raises(EnvironmentFailed, match=r"not logged in: .*401") as refusal:
        await bench.work(settings())
    assert "log" in refusal.value.fix
    assert [session.record.state for session in bench.sessions] == ["bad_key"]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (429, "rate_limit"),
        pytest.param(500, "outage", marks=long),
        pytest.param("cut", "outage", marks=long),
    ],
)
async def test_parks_and_then_goes_on_within_the_same_attempt(bench, model, settings, fault, kind):
    model.fault = Fault(fault)

    def on_wait(reason):
        bench.waits.append(reason)
        model.fault = None

    quick_retries = bench.folder / "user/.pi/agent/settings.json"
    quick_retries.write_text(quick_retries.read_text().replace("{", '{"retry": {"baseDelayMs": 10}, ', 1))
    outcome = await bench.work(settings().replace("0.01", "1"), on_wait=on_wait)
    assert outcome.how == "finished"
    assert {(each.record.state, each.record.attempt) for each in bench.sessions[:-1]} == {(kind, 1)}
    assert "is parked until 2" in bench.waits[0]
    assert outcome.spent.tokens == model.billed.total()


@long
async def test_an_outage_in_the_middle_keeps_what_was_done_and_billed(bench, model, settings):
    model.script, model.fault = [("shell", "echo once >> done.txt")], Fault(500, after=1)
    bench.env["CLAUDE_CODE_MAX_RETRIES"] = "3"

    def on_wait(_):
        model.script, model.fault = [], None

    outcome = await bench.work(settings().replace("0.01", "1"), on_wait=on_wait)
    assert [each.record.state for each in bench.sessions] == ["outage", "finished"]
    assert (bench.clone / "done.txt").read_text() == "once\n"
    assert "was cut off" in str(model.requests[-1])
    assert outcome.spent.tokens == model.billed.total()


@long
async def test_a_model_that_hangs_is_ended(bench, model, settings):
    model.script, model.fault = [("read", "calc.py")], Fault("hang", after=1)
    outcome = await bench.work(settings(), silence=25)
    [session] = bench.sessions
    assert (outcome.how, outcome.summary, model.struck) == ("silent", "was silent for 25 s", 1)
    assert session.record.tokens.input == model.billed["input"]


async def test_a_budget_stops_it_live_and_leaves_no_process(bench, model, settings):
    os.mkfifo(never := bench.clone / "never")
    model.script = [
        ("shell", f"setsid cat {never} >/dev/null 2>&1 & echo kept > kept.txt"),
        ("shell", f"cat  {never};"),
    ]
    with anyio.fail_after(200):
        outcome = await bench.work(settings('sandbox = "off"'), budget=Budget(tokens=500))
    assert outcome.over_budget
    assert (bench.clone / "kept.txt").exists()
    assert bench.sessions[0].record.tokens.input == model.billed["input"]
    assert not [each for each in psutil.process_iter(["cmdline"]) if str(never) in " ".join(each.info["cmdline"] or ())]
