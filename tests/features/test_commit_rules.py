"""A Worker's commits meet the user's hooks and filters, and none of those outlasts the attempt."""

import os

import pytest

from bondsmith.features import commit_rules
from bondsmith.git.clone import Clone
from tests.support.repos import commit, git, write
from tests.support.stores import contents, fetched, home, repo, shell  # noqa: F401

pytestmark = pytest.mark.anyio
REFUSES = "#!/bin/sh\n! git diff --cached -- a.txt | grep -q MARK\n"
HUSKY = {".husky/_/.gitignore": "*\n", ".husky/_/pre-commit": '#!/bin/sh\nsh "${0%/*}/../pre-commit"\n'}


async def lent(home, repo, env=os.environ, is_red=True):  # noqa: F811
    store, _, base = await fetched(home, repo)
    await (clone := Clone(store, home / "clone")).prepare(base, "bondsmith/fix")
    said = []
    await commit_rules.lend(clone, base, None, env, said.append, is_red=is_red)
    return clone, said


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("", {".git/hooks/pre-commit": REFUSES}),
        (".githooks", {".githooks/pre-commit": REFUSES}),
        (".husky/_", {".husky/pre-commit": REFUSES, **HUSKY}),
        ("{outside}/hooks", {"../hooks/pre-commit": REFUSES}),
    ],
)
async def test_a_hook_runs_for_the_worker_and_not_for_the_user_who_comes_after(home, repo, path, files):  # noqa: F811
    write(repo, files)
    for name in files:
        (repo / name).chmod(0o755)
    commit(repo, {})
    if path:
        git(repo, "config", "core.hooksPath", path.format(outside=repo.parent))
    clone, _ = await lent(home, repo)
    shell(clone, "echo MARK >a.txt; git commit -qam Refused", code=1)
    assert shell(clone, "echo fine >a.txt; git commit -qam Fine; git status --porcelain") == ""
    await clone.reset_config()
    shell(clone, "echo MARK >a.txt; git commit -qam 'By hand'")


@pytest.mark.parametrize("is_red", [True, False])
async def test_a_hook_that_runs_the_tests_does_not_stop_the_commit_of_a_failing_one(home, repo, is_red):  # noqa: F811
    write(repo, {**HUSKY, ".husky/pre-commit": "exit 1; npm test\n"})
    (repo / ".husky/_/pre-commit").chmod(0o755)
    commit(repo, {})
    git(repo, "config", "core.hooksPath", ".husky/_")
    clone, _ = await lent(home, repo, is_red=is_red)
    shell(clone, "git commit -q --allow-empty -m Work", code=0 if is_red else 1)


async def test_a_hook_with_a_secret_stays_with_the_user(home, repo):  # noqa: F811
    secret = "made-up-9f8e7d6c5b4a"
    for name in ("commit-msg", "post-commit"):
        write(repo, {f".git/hooks/{name}": f"#!/bin/sh\necho {secret}\n"})
        (repo / ".git/hooks" / name).chmod(0o755)
    _, said = await lent(home, repo, {**os.environ, "CHAT_TOKEN": secret})
    assert said == ["Your git hook commit-msg holds a secret, so it does not run for Workers."]
    assert not any(secret.encode() in each for each in contents(home).values())


async def test_a_filter_that_cleans_runs_for_the_worker_and_never_for_the_driver(home, repo, tmp_path):  # noqa: F811
    commit(repo, {".gitattributes": "*.nb filter=strip\n", "strip.sh": "grep -v output\n"})
    git(repo, "config", "filter.strip.clean", "sh strip.sh")
    clone, _ = await lent(home, repo)
    shell(clone, r"printf 'code\noutput\n' >a.nb; git add -A; git commit -qm Work")
    write(clone.path, {"strip.sh": f"touch {tmp_path}/ran\n"})
    head = await clone.collect()
    assert (clone.store.read(head, "a.nb"), await clone.uncommitted(head)) == (b"code\n", ("strip.sh",))
    await clone.reset_config()
    shell(clone, "touch a.nb; git status")
    assert not (tmp_path / "ran").exists()
