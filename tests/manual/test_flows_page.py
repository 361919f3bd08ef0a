"""The Flow that docs/flows.md builds, followed as a reader would."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.repos import git, make_repo, write
from tests.support.unittest_repo import CODE, STOCK

pytestmark = pytest.mark.slow
PAGE = (Path(__file__).parents[2] / "docs/flows.md").read_text().split("## A Flow, step by step")[1].split("\n## ")[0]
WORKER = """
    cat > "$PLAY/$BONDSMITH_ATTEMPT.prompt"
    echo "Call $BONDSMITH_INPUT_NEW, and not $BONDSMITH_INPUT_OLD." > "$BONDSMITH_DOCS/note.md"
    case $BONDSMITH_ATTEMPT in
        1) echo "# A note." >> stock/shelf.py;;
        2) git checkout HEAD~1 -- stock;;
        3) echo "Call is_scarce." > README.md;;
    esac
    git commit -qam Docs
"""


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_it_renames_a_function_and_keeps_its_worker_within_the_limits(user):
    first, gates, *steps = blocks("json")
    flow = json.loads(first) | json.loads(f"{{{gates}}}")
    flow["phases"][0]["steps"][-1:-1] = map(json.loads, steps)
    repo = make_repo(user.folder / "shop", STOCK | {"README.md": "Call is_low."})
    write(repo / "rename", {"flow.json": json.dumps(flow), "docs.md": blocks("markdown")[0]})
    user.env["PLAY"] = str(user.folder)
    user.worker(WORKER)

    codes = [user.run(*shlex.split(line)[1:], cwd=repo, code=None).returncode for line in blocks("sh")[0].splitlines()]

    assert codes == [0, 0, 3, 0, 0]
    assert "`is_low` is now `is_scarce`" in (user.folder / "1.prompt").read_text()
    assert f"the change touches {CODE}" in (user.folder / "2.prompt").read_text()
    assert "left.mentions is 1 at HEAD, and has to be at most 0" in (user.folder / "3.prompt").read_text()
    assert not (user.folder / "4.prompt").exists() and not (user.home / "features/scarce/set-aside").exists()
    (feature,) = user.json("status", "scarce")["repos"]
    git(repo, "fetch", "-q", feature["git"], feature["branch"])
    assert git(repo, "grep", "is_low", "FETCH_HEAD") == "FETCH_HEAD:changes/scarce.md:Call is_scarce, and not is_low."
    assert "def is_scarce" in git(repo, "show", f"FETCH_HEAD:{CODE}")
