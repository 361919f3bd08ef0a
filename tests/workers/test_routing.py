import tomllib

import pytest

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.base.userfiles import validate
from bondsmith.config.settings import Routing, Settings
from bondsmith.workers.routing import check_routes, choices

HOME = """
launcher = "claude-code"
model = "usual"
[launchers.codex]
model = "codex-usual"
fallback = "pi"
[launchers.pi]
fallback = "codex"
[roles.reviewer]
launcher = "codex"
[roles.tester]
model = "small"
[roles.implementer]
ladder = ["small", { model = "large" }, { launcher = "pi" }]
"""


def settings(text):
    return validate(Settings, tomllib.loads(text), "config.toml")


def path_with(folder, *programs):
    for name in programs:
        (folder / name).touch(0o755)
    return {"PATH": str(folder)}


@pytest.mark.parametrize(
    ("role", "failed", "feature", "route"),
    [
        ("default", 0, {}, ("claude-code", "usual")),
        ("Tester", 0, {}, ("claude-code", "small")),
        ("tester", 3, {}, ("claude-code", "small")),
        ("reviewer", 0, {}, ("codex", "codex-usual")),
        ("implementer", 0, {}, ("claude-code", "small")),
        ("implementer", 1, {}, ("claude-code", "large")),
        ("implementer", 9, {}, ("pi", None)),
        ("tester", 0, {"launcher": "pi"}, ("pi", None)),
        ("tester", 0, {"launcher": "claude-code"}, ("claude-code", "small")),
        ("implementer", 1, {"model": "mine"}, ("claude-code", "mine")),
        ("tester", 0, {"launcher": "pi", "roles": {"tester": {"launcher": "codex", "model": "x"}}}, ("codex", "x")),
    ],
)
def test_the_nearest_setting_wins_and_a_model_stays_with_its_launcher(role, failed, feature, route):
    first = choices(settings(HOME), Routing(**feature), role, failed, {})[0]
    assert (first.name, first.model) == route


def test_fallbacks_that_name_each_other_are_each_tried_once():
    assert [each.name for each in choices(settings(HOME), Routing(), "reviewer", 0, {})] == ["codex", "pi"]


def test_the_default_is_the_first_harness_that_is_installed(tmp_path):
    with pytest.raises(EnvironmentFailed, match=r"(?s)no harness is installed.*npm install"):
        check_routes(Settings(), Routing(), ["default"], path_with(tmp_path))
    for program, launcher in (("pi", "pi"), ("codex", "codex"), ("claude", "claude-code")):
        assert choices(Settings(), Routing(), "default", 0, path_with(tmp_path, program))[0].name == launcher


def test_every_rung_is_checked_unless_workers_can_run_elsewhere(tmp_path):
    env = path_with(tmp_path, "claude")
    check_routes(settings(HOME), Routing(), ["tester"], env)
    with pytest.raises(EnvironmentFailed, match="its program, pi, is not on PATH"):
        check_routes(settings(HOME), Routing(), ["implementer"], env)
    check_routes(settings(HOME + '[hosts.big]\nssh = "big"\nworker_slots = 1'), Routing(), ["implementer"], env)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('launcher = "claude"', r"no Launcher 'claude'\n.*did you mean 'claude-code'"),
        ('launcher = "x"\n[launchers.x]\nrun = "true"', r"launchers.x.type: is missing\n.*command"),
        ('launcher = "x"\n[launchers.x]\ntype = "comand"', r"launchers.x.type: .*\n.*did you mean 'command'"),
        ('launcher = "x"\n[launchers.x]\ntype = "command"', r"launchers.x: has no `run`\n  fix: add one"),
        ('launcher = "pi"\n[launchers.pi]\nrun = "pi"', r"launchers.pi: takes no `run`\n.*`program`"),
        ('launcher = "pi"\n[launchers.pi]\nfallback = "codx"', "did you mean 'codex'"),
        ('[roles.default]\nmodel = "--yolo"', "roles.default.model: '--yolo' is no model"),
        ("[prices.m]\ninput = nan\noutput = 1", "prices.m.input"),
    ],
)
def test_a_mistake_is_named_with_its_fix(text, message):
    with pytest.raises(BadInput, match=message):
        check_routes(settings(text), Routing(), ["default"], {})


@pytest.mark.parametrize(
    ("run", "missing"),
    [
        ("no-such-agent --headless", True),
        ("/no/such/agent", True),
        ("./in-the-clone.sh", False),
        ("cd sub && agent", False),
        ("KEY=1 agent", False),
        ("exit 0", False),
        ("echo hello", False),
        ("agent () { :; }; agent", False),
        ("no-such-agent || true", False),
    ],
)
def test_a_command_is_called_missing_only_when_that_is_sure(run, missing):
    home = settings(f'launcher = "command"\n[launchers.command]\nrun = "{run}"')
    try:
        check_routes(home, Routing(), ["default"], {"PATH": "/nowhere"})
    except EnvironmentFailed:
        assert missing
    else:
        assert not missing
