import os
from pathlib import Path

import pytest

from bondsmith.base.locks import holding
from tests.support.forked import run_forked
from tests.support.repos import commit, git, write
from tests.support.runs import COMMIT, WORK, init, make_flow, make_repos
from tests.support.stores import contents

pytestmark = pytest.mark.slow


def test_an_empty_home_has_nothing_to_free(user):
    assert user.run("gc").stdout == "Freed 0 B of 0 B.\n"
    assert not user.home.exists()


def test_gc_frees_what_is_finished_and_loses_nothing(user):
    user.worker(f"{COMMIT}\n[ $BONDSMITH_FEATURE != held ] || echo left over >README")
    flow, repos = make_flow(user.folder / "flow", [WORK]), make_repos(user.folder, 2)
    done = ("clean", "by-hand", "dirty")
    run_forked(user, *(init(name, flow, repos[:1]) for name in done), init("held", flow, repos[1:]))
    run_forked(user, ("start", "held"), *(("go", name) for name in done))
    user.run("attach", "held", code=1)
    clones = {name: next(user.home.glob(f"features/{name}/clones/*/repo*")) for name in (*done, "held")}
    by_hand = commit(clones["by-hand"], {"mine": "mine"})
    write(clones["dirty"], {"README": "draft"})
    write(clones["clean"], {"scratch": ""})
    status, record = user.json("status"), contents(user.home / "features/clean/attempts")
    store, open_store = (next(user.home.glob(f"repos/{repo.name}-*")) for repo in repos)

    foreseen = user.json("gc", "--dry-run")
    assert {each["name"] for each in foreseen["features"] if each["freed"]} == {"clean", "by-hand"}
    assert all(clone.exists() for clone in clones.values())
    with holding(store / "checkouts/0.lock"):  # as a running Gate does
        said = user.run("gc").stdout
    assert f"kept {clones['dirty']}: uncommitted changes (README)" in said
    assert contents(Path(said.partition("is now in ")[2].splitlines()[0])) == {"repo0/scratch": b""}
    assert {name for name, clone in clones.items() if clone.exists()} == {"dirty", "held"}
    assert (store / "checkouts/0").exists()
    assert user.json("gc")["freed"] > 0
    assert (list(store.glob("checkouts/*/tree")), (open_store / "checkouts/0").exists()) == ([], True)

    assert (user.json("status"), contents(user.home / "features/clean/attempts")) == (status, record)
    assert "refs/bondsmith/by-hand/kept/" in git(store / "git", "for-each-ref", "--contains", by_hand)
    again = Path(user.run("path", "clean").stdout.strip())
    assert git(again, "log", "-1", "--format=%s") == "clean..work"
    user.run("gc", "--force")
    assert (clones["dirty"].exists(), clones["held"].exists()) == (False, True)
    assert user.json("status", "clean")["set_aside"] == []


def test_a_store_goes_once_no_feature_has_used_it_for_a_day(user):
    user.worker("true")
    flow, repos = make_flow(user.folder / "flow", [WORK]), make_repos(user.folder, 3)
    run_forked(user, *(init(repo.name, flow, [repo]) for repo in repos), ("rm", "repo0"), ("rm", "repo1"))
    write(user.home, {"features/repo2/state.json": "damaged"})
    for name in ("repo1", "repo2"):
        os.utime(next(user.home.glob(f"repos/{name}-*/origin")), (0, 0))
    write(user.home, {"features/.draft-old/x": "", "features/.draft-new/x": ""})
    os.utime(user.home / "features/.draft-old", (0, 0))
    user.run("gc")
    assert sorted(os.listdir(user.home / "features")) == [".draft-new", "repo2"]
    assert sorted(folder.name[:5] for folder in user.home.glob("repos/*")) == ["repo0", "repo2"]
