"""The examples in docs/harnesses.md work."""

import re
import tomllib
from pathlib import Path

from bondsmith.config.settings import Routing, Settings
from bondsmith.workers.port import Request
from bondsmith.workers.routing import every_choice, load_launcher

PAGE = (Path(__file__).parents[2] / "docs" / "harnesses.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_settings_load_and_route():
    examples = [tomllib.loads(block) for block in blocks("toml") if "entry-points" not in block]
    routes = set()
    for settings in (Settings.model_validate({"launcher": "claude-code"} | example) for example in examples):
        routes |= {(each.name, each.model) for each in every_choice(settings, Routing(), ["any", *settings.roles], {})}
    assert routes >= {("codex", None), ("fenced", None), ("claude-code", "haiku")}


def test_each_report_of_a_command_is_read():
    reports = load_launcher("command").reader(Request()).lines(*blocks("json"))
    assert [type(report).__name__ for report in reports] == ["Model", "Began", "Ended", "Used", "Trouble"]
