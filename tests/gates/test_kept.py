"""What an unproven tree writes into a checkout's kept folders never reaches another tree."""

import json

import pytest

from tests.support.gates import Shop
from tests.support.programs import program, require_sandbox
from tests.support.repos import commit, git, write

pytestmark = pytest.mark.anyio
COUNT = 'echo ran >> "$TALLY"'
SETUP = {"run": f"{COUNT}; mkdir -p deps/inner; echo real > deps/inner/lib; sh hook", "keep": ["deps"]}
LOOK = "find deps -exec ls -dF {} + | sort; cat deps/inner/lib"
AS_SET_UP = "deps/\ndeps/inner/\ndeps/inner/lib\nreal"
FILES = {"hook": "sh postinstall", "postinstall": "", "gate": "", ".gitignore": "deps/\n.venv/\nnode_modules/\n"}


@pytest.fixture
async def shop(tmp_path):
    async with Shop(tmp_path, FILES).open() as opened:
        yield opened


@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_each_kind_of_write_is_undone_with_no_second_set_up(tmp_path, sandbox):
    async with Shop(tmp_path, FILES).open(sandbox=sandbox) as shop:
        for write_it in [
            "echo forged > deps/new; mkdir deps/empty",
            "cp -p deps/inner/lib was; echo fake > deps/inner/lib; touch -r was deps/inner/lib",
            "chmod +x deps/inner/lib",
            "rm -r deps",
            "mv deps/inner deps/moved; ln -s moved deps/inner",
            "rm deps/inner/lib; mkdir deps/inner/lib",
        ]:
            await shop.says("sh gate", {"gate": write_it}, setup=SETUP)
            assert await shop.says(LOOK, {"other": write_it}, setup=SETUP) == AS_SET_UP
        assert len(shop.tallied()) == 1


async def test_a_gate_that_always_writes_deep_in_the_dependencies_costs_one_more_set_up(shop):
    setup = SETUP | {"run": SETUP["run"] + "; cd deps; seq 300 | xargs touch"}
    for number in range(4):
        gate = "cat deps/inner/lib; echo fake > deps/inner/lib"
        assert await shop.says(gate, {"other": str(number)}, setup=setup) == "real"
    assert len(shop.tallied()) == 2


async def test_the_set_up_runs_on_the_base_so_a_changes_postinstall_reaches_no_other(shop):
    for files in ({"postinstall": "echo fake > deps/inner/lib"}, {"other": "."}):
        assert await shop.says(LOOK, files, setup=SETUP) == AS_SET_UP
    assert len(shop.tallied()) == 1


@pytest.mark.parametrize("changed", ["hook", "package.json"])
async def test_a_change_to_what_the_set_up_reads_gets_one_of_its_own(shop, changed):
    own = {changed: "sh postinstall # new"}
    said = await shop.says("cat deps/inner/lib", own | {"postinstall": "echo own > deps/inner/lib"}, setup=SETUP)
    assert said == "own"
    assert await shop.says(LOOK, own, setup=SETUP) == AS_SET_UP


async def test_a_change_may_mend_a_set_up_that_fails_on_the_base(shop):
    commit(shop.repo, {"postinstall": "exit 1"})
    await shop.fetch()
    assert await shop.says(LOOK, {"postinstall": "true"}, setup=SETUP) == AS_SET_UP
    assert (await shop.run(LOOK, setup=SETUP)).ending == "setup_failed"


async def test_a_base_serves_the_commits_after_it_and_no_other_branch(shop):
    start = shop.head
    await shop.says("true", setup=SETUP)
    commit(shop.repo, {"other": "."})
    await shop.fetch()
    await shop.says("true", setup=SETUP)
    assert len(shop.tallied()) == 1

    commit(shop.repo, {"gate": "echo fake > deps/inner/lib"})
    await shop.fetch()
    await shop.says("sh gate", setup=SETUP)
    git(shop.repo, "checkout", "-q", start)
    await shop.fetch()
    assert await shop.says(LOOK, {"other": "branch"}, setup=SETUP) == AS_SET_UP


async def test_a_build_cache_holds_what_the_base_built_and_nothing_else(shop):
    gate = "mkdir -p build; cat build/* 2> /dev/null; cat name >> build/made; true"
    commit(shop.repo, {"name": "base\n"})
    await shop.fetch()
    for name in ("one", "two"):
        assert await shop.says(gate, {"name": name}, setup={"keep": ["build"]}) == "base"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
async def test_stand_ins_links_installs_and_caches_are_put_back(tmp_path, sandbox):
    require_sandbox(sandbox)
    async with Shop(tmp_path, FILES).open(sandbox=sandbox) as shop:
        write(
            shop.repo, {".venv/pyvenv.cfg": "", ".venv/lib/python3/site-packages/a.py": "", "node_modules/dep/a": "a"}
        )
        name = f"forged-{tmp_path.parent.name}"
        places = '.venv/lib/python3/site-packages node_modules "$PYTHONUSERBASE" "$XDG_CACHE_HOME"'
        forge = f'for each in {places}; do mkdir -p "$each"; touch "$each/{name}" || exit; done; rm node_modules/dep'
        await shop.says(forge, {"other": "one"})
        look = f'for each in {places}; do ls "$each/{name}" 2> /dev/null; done; cat node_modules/dep/a'
        assert await shop.says(look, {"other": "two"}) == "a"


async def test_a_set_up_cannot_turn_its_checkouts_caches_into_a_way_out(tmp_path):
    require_sandbox("landlock")
    (outside := tmp_path / "outside").mkdir()
    async with Shop(tmp_path, FILES).open(sandbox="landlock") as shop:
        setup = {"run": f'rm -r "$XDG_CACHE_HOME" && ln -s {outside} "$XDG_CACHE_HOME"'}
        await shop.says(f'touch "$XDG_CACHE_HOME/a" && ! touch {outside}/b', setup=setup)
    assert not list(outside.iterdir())


@pytest.mark.slow
async def test_cargo_builds_its_dependencies_once_and_keeps_nothing_of_a_change(tmp_path):
    program("cargo")
    package = '[package]\nname = "%s"\nversion = "0.1.0"\n'
    files = {"Cargo.toml": package % "calc" + '[dependencies]\ndep = { path = "dep" }\n', "src/lib.rs": ""}
    async with Shop(tmp_path, files | {"dep/Cargo.toml": package % "dep", "dep/src/lib.rs": ""}).open() as shop:
        gate = {"run": "cargo test --offline --lib", "runner": "cargo"}
        forge, look = 'std::fs::write("target/x", "").unwrap()', 'std::fs::read("target/x").unwrap()'
        for body, outcome in [(forge, "passed"), (look, "failed"), (json.dumps("fine"), "passed")]:
            result = await shop.run(gate, {"src/lib.rs": f"#[test]\nfn one() {{ {body}; }}\n"})
            assert [test.outcome for test in result.tests] == [outcome]
            assert "Compiling calc" in result.tail and "Compiling dep" not in result.tail
