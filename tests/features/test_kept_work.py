"""The two commits that are made of a tester's work on top of the code, in a file that holds both."""

import os
from types import SimpleNamespace

import pytest

from bondsmith.config.repo import RepoConfig
from bondsmith.driver.effects import TakeTests
from bondsmith.driver.state import KeptWork, Lane
from bondsmith.facts.scope import Commits
from bondsmith.features.kept_work import take_tests
from tests.support.repos import commit, git, make_repo
from tests.support.stores import fetched

pytestmark = pytest.mark.anyio
LIB = "src/lib.rs"
CONFIG = RepoConfig.model_validate({"gates": {"test": {"run": "cargo test", "runner": "cargo", "paths": ["tests/"]}}})
STUB = "pub fn boxes(n: u32) -> u32 {\n    0\n}\n"
CODE = "pub fn boxes(n: u32) -> u32 {\n    up(n) / 12\n}\n\nfn up(n: u32) -> u32 {\n    n + 11\n}\n"
WEAK, STRONG = "assert!(super::boxes(13) > 0);", "assert_eq!(super::up(13), 24);"


def lib(code, test):
    return {LIB: f"{code}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn boxes() {{\n        {test}\n    }}\n}}\n"}


async def taken(home, folder, tester, *, base_moves=False):
    """Returns the store, what came of the tester's files, and the commits that they began from."""
    repo = make_repo(folder / "shop", {"Cargo.toml": '[package]\nname = "shop"\n', LIB: ""})
    base = start = git(repo, "rev-parse", "HEAD").strip()
    red, work = commit(repo, lib(STUB, WEAK)), commit(repo, lib(CODE, WEAK))
    if base_moves:
        git(repo, "switch", "-qc", "other", start)
        base = commit(repo, {"src/other.rs": "", "tests/other.rs": ""})
        git(repo, "merge", "-q", "--no-edit", work)
        work = git(repo, "rev-parse", "HEAD").strip()
    commit(repo, tester)
    store, _, head = await fetched(home, repo)
    scope = SimpleNamespace(repos={"shop": SimpleNamespace(config=CONFIG)})
    sources = SimpleNamespace(stores={"shop": store}, scope=scope, found={}, locks={}, on_fact=lambda *_: None)
    context = SimpleNamespace(sources=lambda _: sources, caller=SimpleNamespace(env=os.environ), say=lambda *_: None)
    lane = Lane(phase="p", part="steps", commits={"shop": Commits(base=base, head=head, start=start)})
    steps = {"tester": "red", "implementer": "green", "failed_step": "prove", "failed_attempt": ""}
    kept = KeptWork(**steps, tests={"shop": red}, work={"shop": work})
    return store, await take_tests(context, TakeTests(1, lane, scope, kept)), (base, red, work, head)


async def test_an_inline_test_goes_onto_the_stub_and_an_edit_of_the_code_beside_it_is_left_out(home, tmp_path):
    store, result, earlier = await taken(home, tmp_path, lib(CODE.replace("11", "12"), STRONG))
    red, whole = result.without_code["shop"], result.taken.work["shop"]
    for made, code in ((red, STUB), (whole, CODE)):
        assert store.read(made, LIB).split() == lib(code, STRONG)[LIB].encode().split()
    assert result.taken.has_new_tests and all([await store.is_ancestor(each, whole) for each in (*earlier, red)])


async def test_an_edit_of_the_code_alone_is_no_new_test(home, tmp_path):
    _, result, (_, red, _, _) = await taken(home, tmp_path, lib(CODE.replace("11", "12"), WEAK))
    assert (result.without_code, result.taken.has_new_tests) == ({"shop": red}, False)


async def test_once_a_moved_base_is_merged_in_the_tests_go_onto_that(home, tmp_path):
    store, result, (base, *_) = await taken(home, tmp_path, lib(CODE, STRONG), base_moves=True)
    red = result.without_code["shop"]
    assert store.changed_paths(base, red) == (LIB,) and b"fn up" not in store.read(red, LIB)
    assert await store.is_ancestor(base, red)


async def test_source_that_cannot_be_read_is_the_testers_problem(home, tmp_path):
    _, result, _ = await taken(home, tmp_path, {LIB: CODE + "#[cfg(test)]\nmod tests { #[test] fn a( { ] \n"})
    assert LIB in result.problem
