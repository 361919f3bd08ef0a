"""What a Gate finds in `.git`, and when a result that rests on it answers again."""

import pytest

from tests.support.gates import Shop
from tests.support.repos import commit, git, make_repo

pytestmark = pytest.mark.anyio


async def test_a_gate_has_the_history_the_tags_and_the_base_branch_and_nothing_else(tmp_path):
    async with Shop(tmp_path).open() as shop:
        fork = shop.head
        git(shop.repo, "tag", "-a", "v1", "-m", "One")
        git(shop.repo, "remote", "add", "origin", "https://me:hunter2@example.com/shop")
        git(shop.repo, "switch", "-qc", "private")
        commit(shop.repo, {"a.txt": "two\n"})
        git(shop.repo, "tag", "-a", "v2", "-m", "Two")
        head, subject = await shop.fetch(), git(shop.repo, "log", "-1", "--format=%s")
        change = {"base": fork, "fork": fork, "head": head, "base_branch": "origin/main"}
        gate = "git describe --dirty; git status --porcelain; git log --format=%s origin/main..; git rev-parse main"
        gate += f"; git branch --format='%(refname:short)'; grep -c hunter2 .git/config; ! ls '{shop.store.git}/refs'"
        for files in ({}, {"a.txt": "mixed\n"}):
            said = await shop.says(f"({gate}) 2>/dev/null", files, **change)
            assert said.splitlines() == ["v2", subject, fork, "main", "under-test", "0"]
        assert await shop.says("git rev-parse HEAD", **change) == head
        assert (await shop.ask("git describe", fork, **change))[0].tail.strip() == "v1"


async def test_only_a_run_that_read_the_history_is_made_again_when_that_changes(tmp_path):
    async with Shop(tmp_path).open(tally=False) as shop:
        scm = {"run": "git describe --tags --always >version"}
        asked = [("cat a.txt", None), ("git log", None), ("cat version", scm)]

        async def reused():
            await shop.fetch()
            return [await shop.is_reused(gate, setup=setup) for gate, setup in asked]

        await reused()
        assert await reused() == [True, True, True]
        git(shop.repo, "commit", "-q", "--allow-empty", "-m", "The same tree")
        assert await reused() == [True, False, True]
        git(shop.repo, "tag", "v1")
        assert await reused() == [True, False, False]
        assert await shop.says("cat version", setup=scm) == "v1"


async def test_a_submodule_is_a_repo_of_its_own_until_a_tree_drops_it(tmp_path):
    async with Shop(tmp_path).open() as shop:
        before, library = shop.head, make_repo(tmp_path / "library", {"lib.txt": "lib\n"})
        git(shop.repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
        commit(shop.repo, {})
        await shop.fetch()
        gate = "git submodule -q update --init; git status --porcelain; git -C vendor rev-parse HEAD; cat vendor/*"
        assert (await shop.says(gate)).split() == [git(library, "rev-parse", "HEAD"), "lib"]
        assert (await shop.ask("ls", before))[0].tail.split() == ["a.txt"]
