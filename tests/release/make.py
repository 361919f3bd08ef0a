"""Makes a release's fixtures, once: `python -m tests.release.make NUMBER`. They are never made again."""

import json
import os
import shutil
import signal
import sys
import tarfile
from pathlib import Path

import tests.conftest  # noqa: F401  (puts the tools on PATH)
from tests.release.names import is_in_manual, public_names
from tests.support import retro
from tests.support.repos import git, write
from tests.support.runs import make_flow, make_repos, make_tasks
from tests.support.sample_repo import GREEN, RED, TESTED, WRONG, Pause, by_step, init
from tests.support.user import User

PLACE = Path("/tmp/bondsmith-release")  # a home names its repos' paths, and this one is nobody's
LEFT_OUT = ("run", "checkouts", "caches", "hooks", "__pycache__")
FLOW = Path(__file__).parent / "1/flow"
NOTE = "Divide by two."


def plan(kind):
    graph = json.dumps({"tasks": [{"id": "t1", "goal": "Add half.", "kind": kind}]})
    return f"echo '{graph}' > \"$BONDSMITH_DOCS/tasks.json\""


def run_features(user, flow):
    pause = Pause(user.folder)
    for name, kind, green, code in (
        ("done", "behaviour", GREEN, 0),
        ("held", "behaviour", WRONG, 1),
        ("waiting", "refactor", "", 3),
        ("interrupted", "behaviour", pause.script, None),
    ):
        user.worker(by_step(plan=plan(kind), red=RED, green=green))
        init(user, files=TESTED, flow=flow, name=name)
        user.run("start", name, "--all")
        if code is not None:
            user.run("attach", name, code=code)
    pause.reached()
    os.kill(user.json("supervisor", "status")["pid"], signal.SIGKILL)


def steer(user, flow):
    """Leaves a note that is unread, a Feature that follows another and has an added Task, and a replay."""
    user.worker(by_step(plan=plan("behaviour"), red=RED, green=GREEN))
    user.run("tell", "held", "--task", "t1", NOTE)
    init(user, "--after", "done", flow=flow, name="follows")
    user.run("add", "follows", "--id", "more", "--kind", "refactor", "--goal", "Tidy up.")
    user.run("replay", "done")


def learn(user):
    """Leaves a `retro` whose one edit, a lesson, is measured and applied."""
    user.worker(retro.WORKER, 'model = "weak"')
    (repo,), flow = make_repos(PLACE, 1), make_flow(PLACE / "small", retro.STEPS, each="task")
    for name, count in (("early", 3), ("later", 7)):
        graph = make_tasks(PLACE, [{"id": f"{name}{number}", "kind": "refactor"} for number in range(count)])
        user.run("init", name, "--flow", flow, "--repo", repo, "--doc", graph)
        user.run("run", "go", name)
    write(PLACE, {"edits": json.dumps({"edits": [retro.LESSON]})})
    user.run("init", "learned", "--flow", "retro", "--repo", repo)
    user.run("retro", "learned", code=3)
    for question, code in (("spend", 3), ("edit/commit", 0)):
        user.run("decide", "learned", question, "accept")
        user.run("attach", "learned", code=code)


def stored(member):
    path = Path(member.name)
    if path.name in LEFT_OUT or (path.parent.name == "keys" and path.name != "seal"):
        return None
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(release):
    PLACE.mkdir()
    user = User(PLACE)
    try:
        run_features(user, flow := shutil.copytree(FLOW, PLACE / "flow"))
        steer(user, flow)
        learn(user)
        user.leave()
        release.mkdir()
        user.run("proof", "done", "-o", release / "proof.json")
        git(PLACE / "shop", *user.json("status", "done")["repos"][0]["fetch"].split()[1:])
        with tarfile.open(release / "home.tar.gz", "x:gz") as archive:
            for name in ("home", "shop"):
                archive.add(PLACE / name, name, filter=stored)
        (release / "names.txt").write_text(
            "".join(f"{name}\n" for name in sorted(filter(is_in_manual, public_names(user))))
        )
    finally:
        user.leave()
        shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(Path(__file__).resolve().parent / sys.argv[1])
