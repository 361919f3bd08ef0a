"""Points the real Claude Code, Codex and Pi at the scripted model, with a scratch HOME."""

import json
import os
import re

import pytest

from tests.support.model_server import KEY, ScriptedModel
from tests.support.repos import write

PROGRAMS = {"claude-code": "claude", "codex": "codex", "pi": "pi"}
long = pytest.mark.skipif(not os.environ.get("BONDSMITH_LONG"), reason="waits out real retries: set BONDSMITH_LONG=1")
_CODEX = """
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
"""


def harness_env(folder, url):
    """A whole environment, with nothing of the real user's but PATH."""
    prices = {"input": 2, "output": 10, "cacheRead": 0.2, "cacheWrite": 2.5}
    provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "$SCRIPTED_API_KEY"}
    provider["models"] = [{"id": "scripted", "cost": prices}]
    settings = {"defaultProvider": "scripted", "defaultModel": "scripted"}
    settings["defaultProjectTrust"] = "always"
    files = {
        ".codex/config.toml": _CODEX.format(url=url),
        ".pi/agent/models.json": json.dumps({"providers": {"scripted": provider}}),
        ".pi/agent/settings.json": json.dumps(settings),
    }
    write(folder, files)
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "SCRIPTED_API_KEY": KEY,
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": url,
    }


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


def by_step(red, green):
    """A script for the `quick` Flow. It tells the Step by the documents folder that every prompt names."""
    review = [("shell", """echo '{"findings": []}' > "$BONDSMITH_DOCS/$BONDSMITH_WRITES" """)]
    commit = ("shell", 'git add -A && git commit -qm "$BONDSMITH_STEP"')
    moves = {"red": [*red, commit], "green": [*green, commit], "review": review}
    return lambda prompt: moves[re.search(r"attempts/implement/[^/]+/(\w+)/", prompt)[1]]
