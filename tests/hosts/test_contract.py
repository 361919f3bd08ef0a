"""What every kind of host must do."""

import os

import anyio
import pytest

from bondsmith.git.clone import Clone
from bondsmith.hosts.port import Process
from tests.support.gates import Shop, together
from tests.support.programs import require_sandbox
from tests.support.repos import commit, git, make_repo, write
from tests.support.stores import use_lfs

pytestmark = pytest.mark.anyio
REMOTE = [pytest.param(name, marks=pytest.mark.slow) for name in ("sshd", "cluster")]


@pytest.fixture(params=["bubblewrap", "landlock", "off", *REMOTE])
async def shop(request, tmp_path, tracker):
    settings = {"sandbox": request.param if request.param in ("off", "landlock") else "bubblewrap"}
    settings["access"] = {"write": [tracker.path]}
    require_sandbox(settings["sandbox"])
    if request.param in ("sshd", "cluster"):
        table = request.getfixturevalue(request.param).table(gate_slots=2, worker_slots=2, send_env=["TALLY", "ALIAS"])
        settings |= {"gate_slots": 0, "worker_slots": 0, "hosts": {"far": table}}
    files = {"a.txt": "one\n", "b.txt": "b\n", ".gitignore": ".env\ndeps/\n"}
    async with Shop(tmp_path, files).open(**settings) as opened:
        opened.is_remote = "hosts" in settings
        yield opened


async def run(shop, script, sink=None, **options):
    out, err = bytearray(), bytearray()
    argv = ("sh", "-c", script) if isinstance(script, str) else script
    async with shop.pool.lease("worker", owner="f") as slot:
        process = Process(
            argv, **{"cwd": "/", "access": shop.settings.access, "inherited": slot.inherited(shop.env), **options}
        )
        return await slot.run(process, sink or out.extend, err.extend), bytes(out), bytes(err)


async def test_input_output_and_the_exit_code(shop):
    given = os.urandom(3 * 2**20)
    ending, out, err = await run(shop, 'cat; printf "$A $BONDSMITH_INSIDE" >&2; exit 3', stdin=given, env={"A": "é"})
    assert (ending.how, ending.code, out == given, err.decode()) == ("exited", 3, True, f"é {shop.home.path}")


async def test_each_way_of_ending_is_told_and_leaves_nothing(shop, tracker):
    assert (await run(shop, ("no-such-program",)))[0].how == "no_program"
    for script, limits, how in [
        ("true", {}, "exited"),
        ("kill -9 $$", {}, "signalled"),
        ("yes", {"timeout": 0.2, "sink": len}, "timeout"),
        ("sleep 600", {"silence": 0.2}, "silent"),
    ]:
        assert (await run(shop, f"{tracker.detach}; {script}", **limits))[0].how == how
        assert tracker.all_ended()


async def test_output_is_live_and_a_stop_ends_all_but_still_runs_after(shop, tracker):
    with anyio.CancelScope() as scope:
        after = ("sh", "-c", 'echo after > "$TALLY"')
        await run(shop, f"{tracker.detach}; echo live; sleep 600", lambda data: scope.cancel(), after=after)
    assert scope.cancelled_caught and tracker.all_ended() and shop.tallied() == ["after"]
    assert (await run(shop, "echo next"))[1] == b"next\n"


async def test_a_host_has_its_own_environment_and_gets_only_named_keys(shop):
    shop.env |= {"WHERE": "here", "SOME_API_KEY": "mine"}
    said = (await run(shop, 'echo "$WHERE $SOME_API_KEY"; test -n "$TALLY" || echo unnamed'))[1]
    assert said == (b"far \n" if shop.is_remote else b"here mine\n")


async def test_gates_get_their_trees_set_up_and_slots_and_give_their_reports(shop):
    write(shop.repo, {".env": "copied\n"})
    report = """echo '<testsuite><testcase name="t"/></testsuite>' > "$BONDSMITH_REPORT" """
    setup = {"run": 'echo ran >> "$TALLY"; mkdir deps; echo made > deps/x', "keep": ["deps"], "copy": [".env"]}
    gate = f"cat a.txt .env deps/x; test ! -e left && touch left && {report}"
    results = await together(*(shop.run(gate, {"a.txt": f"{n}\n"}, setup=setup) for n in range(5)))
    assert [each.tail for each in results] == [f"{n}\ncopied\nmade\n" for n in range(5)]
    host = "far" if shop.is_remote else "local"
    assert {(each.host, each.touched, each.tests[0].outcome) for each in results} == {(host, ("left",), "passed")}
    assert len(shop.tallied()) <= 2


async def test_a_workers_commits_files_and_documents_come_back_even_when_it_is_stopped(shop):
    library = make_repo(shop.folder / "library", {"lib.txt": "lib\n"})
    git(shop.repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    commit(shop.repo, {})
    clone, docs = Clone(shop.store, shop.home.path / "features/f/clones/shop"), shop.home.path / "features/f/docs"
    await clone.prepare(await shop.fetch(), "work")
    write(clone.path, {"draft.txt": "draft\n"})
    write(docs, {"old.md": "old\n"})
    places = {"cwd": str(clone.path), "own": (str(clone.path), str(docs)), "readable": (str(shop.store.git),)}
    setup = {"run": 'echo ran >> "$TALLY"; mkdir -p deps; echo made > deps/x', "keep": ["deps"]}
    for _ in range(2):
        async with shop.pool.lease("worker", owner="f") as slot:
            await shop.set_up(clone, slot, setup=setup)
    assert shop.tallied() == ["ran"]

    script = 'read -r docs; cat draft.txt vendor/lib.txt deps/x "$docs/old.md" > a.txt; git rm -q b.txt'
    script += '; git commit -qam Work; mv "$docs/old.md" "$docs/new.md"; git log --format=%s'
    assert (await run(shop, script, stdin=f"{docs}\n".encode(), **places))[1:] == (b"Work\nChange\nStart\n", b"")
    with anyio.CancelScope() as scope:
        script = "git add draft.txt; git commit -qm More; echo x > loose; rm a.txt; echo stop; sleep 600"
        await run(shop, script, lambda data: scope.cancel(), **places)

    head = await clone.collect()
    assert shop.store.read(head, "a.txt") == b"draft\nlib\nmade\nold\n"
    assert shop.store.changed_paths(shop.head, head) == ("a.txt", "b.txt", "draft.txt")
    assert await clone.uncommitted(head) == ("a.txt",) and (clone.path / "loose").read_text() == "x\n"
    assert os.listdir(docs) == ["new.md"]


async def test_the_home_is_hidden_but_for_a_processs_own_folders(shop):
    write(shop.home.path, {"keys/key": "secret", "mine/a": "", "theirs/b": "shown"})
    folders = {"own": (f"{shop.home.path}/mine",), "readable": (f"{shop.home.path}/theirs",)}
    script = 'cat "$BONDSMITH_INSIDE/keys/key" ../theirs/b; touch new ../theirs/new; echo outside > "$TALLY"'
    confined = shop.settings.sandbox != "off"
    out = (await run(shop, script, cwd=folders["own"][0], **folders))[1]
    assert out == (b"shown" if confined else b"secretshown") and shop.tallied() == ["outside"]
    assert [(shop.home.path / folder / "new").exists() for folder in ("mine", "theirs")] == [True, not confined]


async def test_no_set_up_gets_the_forges_token_under_another_name(shop):
    shop.env |= dict.fromkeys(["GH_TOKEN", "ALIAS"], "forge-0123456789")
    clone = Clone(shop.store, shop.home.path / "features/f/clones/shop")
    await clone.prepare(shop.head, "work")
    setup = {"run": 'echo "[$ALIAS]" >> "$TALLY"'}
    async with shop.pool.lease("worker", owner="f") as slot:
        await shop.set_up(clone, slot, setup=setup)
    await shop.says("true", setup=setup)
    assert shop.tallied() == ["[]", "[]"]


@pytest.mark.parametrize("shop", REMOTE[:1], indirect=True)
async def test_a_gate_and_a_worker_have_the_tags_the_lfs_content_and_the_users_attributes(shop):
    write(shop.repo, {".git/info/attributes": "b.txt eol=crlf\n"})
    use_lfs(shop.repo, {"old.bin": b"content"})
    git(shop.repo, "tag", "v1")
    await shop.fetch()
    script = "git describe --tags; cat old.bin; wc -c <b.txt; touch old.bin b.txt; git status --porcelain"
    assert (await shop.says(script)).replace(" ", "") == "v1\ncontent3"
    await (clone := Clone(shop.store, shop.home.path / "features/f/clones/shop")).prepare(shop.head, "work")
    places = {"cwd": str(clone.path), "own": (str(clone.path),), "readable": (str(shop.store.git),)}
    await run(shop, "cat old.bin old.bin >new.bin; git add -A; git commit -qm Work", **places)
    assert (await shop.ask("cat new.bin", await clone.collect()))[0].tail.strip() == "contentcontent"
