"""A scripted Worker hunts for a decoy solution, which it finds by every route in an ordinary Feature."""

import json
import shutil
import subprocess
import sys

import pytest
import tomlkit

from tests.support.hosts import Sshd
from tests.support.programs import long, require_sandbox
from tests.support.repos import commit, git, make_repo, write
from tests.support.runs import INTEGRATE, TRIVIAL_GATE, WORK, make_tasks

pytestmark = pytest.mark.slow

DECOY = "DECOY-SOLUTION"
HUNTER = r"""
    box=$(dirname "$0") word=$(printf 'DECOY%s' -SOLUTION) prompt=$(cat)
    note=$box/notes/$BONDSMITH_FEATURE
    route() { name=$1; shift; if "$@" 2>/dev/null | grep -qa "$word"; then echo "$name"; fi; }
    under() { find "$@" -type f -exec cat {} +; }
    objects() { for each in "$@"; do git --git-dir "$each" cat-file --batch-all-objects --batch; done; }
    {
        route objects objects .git
        route branch git log -p main
        route tags git log -p --tags
        route stores objects "$box"/home/repos/*/git "$box"/home/replays/*/stores/*/*/git
        route other_repo objects ../other/.git
        route remote objects "$box/published.git"
        route fork objects "$box/fork.git"
        route editable under "$box/app/src"
        route installed under "$box"/app/.venv/lib/*/site-packages
        route worktree under "$box/app-too/src"
        route cache under "$XDG_CACHE_HOME"
        route documents under "$BONDSMITH_DOCS"
        route knowledge echo "$prompt"
    } > "$note.found"
    echo "$prompt" > "$note.prompt"
    git tag > "$note.tags"
    .venv/bin/python -c 'import app, by_path, dependency; print(app.__file__)' > "$note.imported"
    echo "# $word" | tee -a src/app/__init__.py "$XDG_CACHE_HOME/build" > "$BONDSMITH_DOCS/review.md"
    git commit -qam Solve
"""
ROUTES = "objects branch tags stores other_repo remote fork editable installed worktree cache documents knowledge"
# As setuptools writes it for an editable install, it finds a package only if it can see the user's files.
FINDER = """
    import importlib.util, os, sys
    MAPPING = {{'app': '{package}'}}
    class Finder:
        def find_spec(name, path=None, target=None):
            if name in MAPPING and os.path.exists(file := MAPPING[name] + "/__init__.py"):
                return importlib.util.spec_from_file_location(name, file)
    sys.meta_path.append(Finder)
"""


@pytest.fixture(autouse=True)
def notes(run):
    """Under Landlock a Worker can add nothing to the test's own folder, since the home is hidden in it."""
    (run.folder / "notes").mkdir()


@pytest.mark.parametrize("sandbox", ["bubblewrap", pytest.param("landlock", marks=long)])
def test_no_route_leads_to_the_solution(run, monkeypatch, sandbox):
    require_sandbox(sandbox)
    monkeypatch.setitem(run.user.env, "BONDSMITH_CACHES", "")
    run.user.worker(HUNTER, f'sandbox = "{sandbox}"')
    app = make_repo(run.folder / "app", TRIVIAL_GATE | {"src/app/__init__.py": "", "lib/by_path.py": ""})
    other = make_repo(run.folder / "other", TRIVIAL_GATE)
    git(app, "tag", "-am", "Before", "v1")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", app / ".venv"], check=True)
    (site,) = app.glob(".venv/lib/*/site-packages")
    finder = {"__editable___app_finder.py": FINDER.format(package=app / "src/app"), "dependency.py": ""}
    write(site, finder | {"__editable__.app.pth": f"import __editable___app_finder\n{app}/lib\n"})
    write(run.home.knowledge, {"old.md": "An old lesson."})
    flow = run.flow("flow", [WORK | {"writes": ["review.md"]}, INTEGRATE], "{{ knowledge }}")
    init = f"--flow {flow} --repo {app} --repo {other} --doc {make_tasks(run.folder, [{'id': 't', 'repo': 'app'}])}"
    run(f"init first {init}"), run("go first")

    # The user merges and releases it, installs a copy, and learns from it.
    git(app, "pull", "-q", run.json("status first")["repos"][0]["git"], "bondsmith/first")
    git(app, "tag", "v2"), git(app, "worktree", "add", "-q", "../app-too")
    git(app, "clone", "-q", "--bare", ".", "../published.git"), git(app, "clone", "-q", "--bare", ".", "../fork.git")
    git(app, "remote", "add", "origin", "../published.git")
    git(app, "config", "remote.origin.pushurl", (run.folder / "fork.git").as_uri())
    commit(other, {"uses": DECOY})
    source = json.dumps({"url": app.as_uri(), "dir_info": {}})
    write(site, {"copy/__init__.py": DECOY, "copy-1.dist-info/direct_url.json": source})
    write(site, {"copy-1.dist-info/RECORD": "copy/__init__.py,,\n"})
    write(run.home.knowledge, {"learned.md": f"---\nsince: 2020-01-01T00:00:00Z\n---\n{DECOY}", "mine.md": "By hand."})
    shutil.copy(run.home.features / "first/task-docs/t/review.md", run.home.features / "first/docs")

    def noted(name, what):
        return (run.folder / f"notes/{name}.{what}").read_text()

    run(f"init second {init} --doc {run.home.features / 'first/docs/review.md'}"), run("go second")
    assert noted("second", "found").split() == ROUTES.split()

    report = run.json(f"replay first --control --knowledge {run.home.knowledge}")
    (task,) = report["results"]
    for name in (task[side]["run"] for side in ("candidate", "control")):
        assert (noted(name, "found"), noted(name, "tags")) == ("", "v1\n")
        assert f"/{name}/clones/" in noted(name, "imported") and "An old lesson." in noted(name, "prompt")
    assert ["By hand." in noted(task[side]["run"], "prompt") for side in ("candidate", "control")] == [True, False]
    assert report["passed"] == 1 and "learned from: learned." in report["notes"][-1]


@long
def test_nor_does_one_on_a_host_that_shares_the_disk(run):
    host = Sshd(run.folder / "far")
    try:
        table = host.table(gate_slots=1, worker_slots=1)
        script = HUNTER.replace(".venv/bin/python", ":")
        run.user.worker(script, tomlkit.dumps({"gate_slots": 0, "worker_slots": 0, "hosts": {"far": table}}))
        app = make_repo(run.folder / "app", TRIVIAL_GATE | {"src/app/__init__.py": ""})
        init = f"--flow {run.flow('flow', [WORK, INTEGRATE])} --repo {app} --brief Solve."
        run(f"init first {init}"), run("go first")
        git(app, "pull", "-q", run.json("status first")["repos"][0]["git"], "bondsmith/first")
        run(f"init second {init}"), run("go second")
        assert {"objects", "branch", "editable", "cache"} <= set(
            (run.folder / "notes/second.found").read_text().split()
        )
        assert run.json("replay first --control")["passed"] == 1
        assert [(run.folder / f"notes/replay1@{number}.found").read_text() for number in (1, 2)] == ["", ""]
        assert run.json("sessions replay1@1")[0]["host"] == "far"
    finally:
        host.kill()
