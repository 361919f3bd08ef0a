import os
import subprocess
import sys
import tracemalloc
from dataclasses import fields, replace

import pytest

from bondsmith.base.files import remove
from bondsmith.config.access import Access
from bondsmith.gates import output
from bondsmith.gates.beside import Beside
from bondsmith.gates.environment import expand
from bondsmith.gates.library_plan import LibraryPlan
from bondsmith.gates.setup import SetupFailed
from bondsmith.gates.spec import gate_spec
from bondsmith.git.clone import Clone
from bondsmith.runners.registry import runner_of
from bondsmith.runners.selection import Selection
from tests.support.gates import Shop, together
from tests.support.programs import program
from tests.support.repos import commit, git, make_repo, write

pytestmark = pytest.mark.anyio
COUNT = 'echo ran >> "$TALLY"'
REPORT = """echo '<testsuite><testcase classname="t" name="test_a">%s</testcase></testsuite>' > "$BONDSMITH_REPORT" """


@pytest.fixture
async def shop(tmp_path):
    async with Shop(tmp_path, {"a.txt": "one\n", "api/b.txt": "b\n", ".gitignore": ".env\ndeps/\n"}).open() as opened:
        yield opened


async def test_a_gate_sees_the_commit_and_not_the_users_dirty_checkout(shop):
    write(shop.repo, {"a.txt": "dirty\n", "new.txt": ""})
    assert await shop.says("cat a.txt; ls; git status --short; git ls-files api") == "one\na.txt\napi\napi/b.txt"


async def test_a_tree_runs_once_for_callers_at_the_same_moment_and_after(shop):
    answers = await together(*(shop.ask(COUNT, feature=f"f{n}") for n in range(4)))
    assert sorted(cached for _, cached in answers) == [False, True, True, True]
    assert (await shop.ask(COUNT, rerun="later"))[1]
    assert shop.tallied() == ["ran"]


async def test_two_pools_on_one_home_share_a_run_and_never_a_slots_number(shop):
    async with Shop(shop.folder, name="other").open() as other:
        other.store, other.head, other.command = shop.store, shop.head, shop.command
        await together(shop.ask(COUNT), other.ask(COUNT))
        async with shop.pool.lease("gate", owner="a") as one, other.pool.lease("gate", owner="b") as two:
            assert {one.number, two.number} == {0, 1}
    assert shop.tallied() == ["ran"]


async def test_the_key_has_the_tree_the_gate_the_set_up_and_the_environment_that_matters(shop):
    async def is_cached(gate=COUNT, tree=None, **options):
        return (await shop.ask(gate, tree, **options))[1]

    await shop.ask(COUNT)
    assert await is_cached(env=shop.env | {"OLDPWD": "/x", "SSH_TTY": "1", "MY_TOKEN": "t"})
    assert not await is_cached(env=shop.env | {"TZ": "Asia/Tokyo"})
    assert not await is_cached(tree=await shop.tree({"a.txt": "two"}))
    assert not await is_cached({"run": COUNT, "cwd": "api"})
    assert not await is_cached(setup={"run": "true"})
    assert not await is_cached(repeat=1)


@pytest.mark.parametrize(
    "name",
    ["WTF_CSRF_ENABLED", "TERM", "TERMS_URL", "RUNNER_OS", "GITHUB_REF", "SSH_AUTH_SOCK", "CLAUDE_X", "A_SESSION_ID",
     "SHLVL", "SSH_TTY", "PYTEST_ADDOPTS", "MY_TOKEN"],
)  # fmt: skip
@pytest.mark.parametrize("named_by", [None, "gate", "setup"])
async def test_a_variable_is_in_the_key_exactly_when_a_command_can_see_it(shop, name, named_by):
    own = {"env": {"COPY": f"${name}"}}
    gate = {"run": f'env | grep -c "^\\({name}\\|COPY\\)=7[12]" >> "$TALLY"; true'} | (
        own if named_by == "gate" else {}
    )
    setup = {"run": "true", **own} if named_by == "setup" else None
    await shop.ask(gate, setup=setup, env=shop.env | {name: "71"})
    _, cached = await shop.ask(gate, setup=setup, env=shop.env | {name: "72"})
    assert cached == (shop.tallied()[0] == "0" and named_by != "setup")


async def test_every_field_of_a_spec_is_in_its_key_but_those_that_a_result_tells_of(shop):
    caller = shop.caller()
    spec = await gate_spec(caller, "test", shop.head, Selection(), 0, shop.pool)
    other = await gate_spec(
        shop.caller("pytest", setup={"run": "true"}), "test", shop.head, Selection(("a",)), 0, shop.pool
    )
    changes = {"gate": other.gate, "setup": other.setup, "selection": other.selection, "access": Access(ports=(1,))}
    changes["runner"] = runner_of(shop.caller({"run": "true", "report": "junit"}).config, "test")
    changes["libraries"] = LibraryPlan(beside=Beside(stamp="other"))
    keys = {each.name: replace(spec, **{each.name: changes.get(each.name, "other")}).key for each in fields(spec)}
    assert keys["limit"] == spec.key == replace(spec, selection=Selection(apart=("a",))).key
    assert len(set(keys.values())) == len(fields(spec))


async def test_a_pass_without_a_sandbox_does_not_answer_for_one_with(shop):
    await shop.ask(COUNT)
    shop.pool.configure(shop.settings.but(sandbox="off"))
    assert not (await shop.ask(COUNT))[1]


async def test_a_secret_in_a_test_s_name_is_redacted_only_where_it_is_not_committed(shop):
    shop.env |= {"SECRET_KEY": "secret_is_halved", "API_TOKEN": "tok_0123456789"}
    source = "import os, pytest\n@pytest.mark.parametrize('x', [os.environ['T']])\ndef test_secret_is_halved(x): pass"
    gate = {"run": f"{sys.executable} -m pytest", "runner": "pytest", "env": {"T": "$API_TOKEN"}}
    (test,) = (await shop.run(gate, {"test_secret.py": source})).tests
    assert (test.file, test.name, test.row) == ("test_secret.py", "test_secret_is_halved", "[redacted]")


async def test_tests_whose_ids_differ_only_in_a_secret_stay_apart(shop):
    shop.env |= {"A_TOKEN": "tok_0123456789", "B_TOKEN": "tok_9876543210"}
    source = "import os, pytest\n@pytest.mark.parametrize('x', os.environ['T'].split())\n"
    source += "def test_it(x): assert x < 'tok_5'"
    gate = {"run": f"{sys.executable} -m pytest", "runner": "pytest", "env": {"T": "$A_TOKEN $B_TOKEN"}}
    tests = (await shop.run(gate, {"test_it.py": source})).tests
    assert {test.row: test.outcome for test in tests} == {"[redacted]": "passed", "[redacted] #2": "failed"}


async def test_a_long_output_is_cut_only_after_its_secrets_are_redacted(shop):
    shop.env["API_TOKEN"] = "qzjv-0123456789"
    failure = f"<failure>{'x' * 1990}'$T'{'y' * 5000}</failure>"
    (test,) = (await shop.run({"run": REPORT % failure, "env": {"T": "$API_TOKEN"}})).tests
    assert "qzjv" not in test.output and "x[redacted]" in test.output and len(test.output) < 4010


async def test_a_failure_names_the_variable_that_was_withheld(shop):
    shop.env |= {"MAPS_KEY": "0123456789", "OTHER_KEY": "9876543210"}
    failed = await shop.run('set -u; echo "$MAPS_KEY"')
    assert 'env = { MAPS_KEY = "$MAPS_KEY" }' in failed.tail and "OTHER_KEY" not in failed.tail
    assert "OTHER_KEY" in (shop.home.path / failed.folder / "output.log").read_text()
    reported = await shop.run(REPORT % "<failure>KeyError: MAPS_KEY</failure>")
    assert "MAPS_KEY is withheld" in reported.tests[0].output


async def test_a_failure_is_run_again_under_a_new_id_and_then_shown_as_flaky(shop):
    gate = f'{COUNT}; test "$(wc -l < "$TALLY")" -gt 1'
    first, again = await shop.run(gate, rerun="a"), await shop.run(gate, rerun="a")
    assert (first.exit_code, again.exit_code, again.flaky) == (1, 1, False)
    for mark in "bc":
        result = await shop.run(gate, rerun=mark)
        assert (result.exit_code, result.flaky) == (0, True)
    assert len(shop.tallied()) == 2


async def test_a_torn_result_is_made_again(shop):
    result = await shop.run(COUNT)
    (shop.home.path / result.folder / "result.json").write_text('{"gate')
    await shop.run(COUNT)
    assert len(shop.tallied()) == 2


@pytest.mark.parametrize(
    ("gate", "ending"),
    [
        ("exit 3", "exited"),
        ("no-such-program", "no_program"),
        ({"run": "true", "cwd": "absent"}, "no_program"),
        ("kill -9 $$", "signalled"),
        ("sh -c 'kill -9 $$'; exit $?", "signalled"),
        ({"run": "sleep 600", "timeout": 0.1}, "timeout"),
        ({"run": "true", "before": "false"}, "setup_failed"),
        (REPORT % "<failure/>" + "; exit 130", "exited"),
    ],
)
async def test_endings_are_told_apart(shop, gate, ending):
    assert (await shop.run(gate)).ending == ending


async def test_cwd_env_before_and_after(shop):
    gate = {
        "cwd": "api",
        "env": {"PORT": "90${BONDSMITH_SLOT}", "TEXT": "`id` $$HOME"},
        "before": 'mkfifo ask answer; (read line < ask; echo "served $line" > answer) &',
        "run": 'cat b.txt; echo "$PORT" > ask; cat answer; echo "$TEXT"',
        "after": "echo after; false",
    }
    assert await shop.says(gate) == "b\nserved 900\n`id` $HOME\nafter"


def test_a_gates_variables_may_use_defaults_and_each_other():
    assert expand({"A": "${NONE:-x}$B", "C": "$A/${NONE}"}, {"B": "y"}) == {"A": "xy", "C": "xy/"}


async def test_an_old_report_never_answers(shop):
    gate = {"run": f"test -e quiet || {REPORT % ''}", "report": "junit"}
    assert [test.outcome for test in (await shop.run(gate)).tests] == ["passed"]
    silent = await shop.run(gate, {"quiet": "."})
    assert silent.tests is None and "no report" in silent.report_problem


@pytest.mark.parametrize("make", ["mkfifo", "mkdir", "ln -s /dev/zero"])
async def test_a_report_that_is_no_file_is_no_report(shop, make):
    assert (await shop.run(f'{make} "$BONDSMITH_REPORT"')).tests is None


@pytest.mark.parametrize(
    "mess",
    [
        "echo x > left; mkdir empty deps; echo x > deps/x",
        "echo two > a.txt; touch -r api/b.txt a.txt",
        "rm -r api a.txt; ln -s /tmp api",
        "mkdir -p locked/in; touch locked/in/x; chmod 0 locked/in locked",
        "mv api moved; ln -s moved api",
        "echo 'a.txt working-tree-encoding=IBM037' > .gitattributes; printf '\\226\\225\\205\\045' > a.txt",
        "rm -rf .git; git init -q nested",
        "git config core.worktree /; git update-index --assume-unchanged a.txt; echo two > a.txt",
    ],
)
async def test_nothing_that_a_gate_leaves_is_there_for_the_next(shop, mess):
    await shop.run(mess)
    assert await shop.says("cat a.txt api/b.txt; ls -A") == "one\nb\n.git\n.gitignore\na.txt\napi"
    assert [each.name for each in (shop.store.folder / "checkouts").glob("*/")] == ["0"]


async def test_touched_has_added_files_whatever_their_names_when_nothing_else_changed(shop):
    result = await shop.run("mkdir -p ':!x/__pycache__' 'api/[a]'; touch ':!x/y' ':!x/__pycache__/z' 'api/[a]/*' ./-v")
    assert result.touched == ("-v", ":!x/y", "api/[a]/*")


async def test_a_new_time_of_a_file_is_undone_and_does_not_count_as_touched(shop):
    assert (await shop.run("touch -t 200101010000 a.txt")).touched == ()
    assert await shop.says("find a.txt -mtime +100") == ""


async def test_touched_has_changed_added_and_ignored_files_but_no_caches(shop):
    result = await shop.run("echo two > a.txt; rm api/b.txt; mkdir -p deps __pycache__; touch deps/x __pycache__/y")
    assert result.touched == ("a.txt", "api/b.txt", "deps/x")


async def test_set_up_runs_once_per_checkout_and_afresh_when_its_files_change(shop):
    setup = {"run": f"{COUNT}; mkdir deps; cp *.lock deps; touch made", "keep": ["deps"], "when_changed": ["*.lock"]}
    commit(shop.repo, {"x.lock": "1"})
    await shop.fetch()
    for files, seen in [({"a.txt": "two"}, "1"), ({"a.txt": "three"}, "1"), ({"x.lock": None, "y.lock": "2"}, "2")]:
        result = await shop.run("cat deps/* made", files, setup=setup)
        assert (result.tail, result.touched) == (seen, ())
    assert len(shop.tallied()) == 2


async def test_a_tree_that_tracks_a_kept_file_does_not_spoil_the_set_up_for_others(shop):
    setup = {"run": "mkdir -p deps; echo real > deps/lib", "keep": ["deps"]}
    assert await shop.says("cat deps/lib", setup=setup) == "real"
    assert await shop.says("cat deps/lib", {"deps/lib": "forged"}, setup=setup) == "forged"
    assert await shop.says("cat deps/lib", {"a.txt": "two"}, setup=setup) == "real"


async def test_a_failed_set_up_is_no_failing_test_and_is_tried_again(shop):
    setup = {"run": f'{COUNT}; echo no network; test "$(wc -l < "$TALLY")" -gt 1'}
    failed = await shop.run("true", setup=setup)
    assert failed.ending == "setup_failed" and "no network" in failed.tail
    passed = await shop.run("true", setup=setup, rerun="resume")
    assert (passed.ending, passed.flaky) == ("exited", False)


async def test_copy_brings_ignored_files_fresh_and_never_over_the_trees_own(shop):
    write(shop.repo, {".env": "A=1\n", "deps/x": "x\n", "a.txt": "dirty\n"})
    setup, gate = {"copy": [".env", "deps", "a.txt", "absent"]}, "cat .env deps/x a.txt; echo spoilt > .env"
    assert await shop.says(gate, setup=setup) == "A=1\nx\none"
    assert await shop.says(gate, {"c": "c"}, setup=setup) == "A=1\nx\none"
    write(shop.repo, {".env": "A=2\n"})
    assert await shop.says(gate, setup=setup) == "A=2\nx\none"


async def test_submodules_are_checked_out(shop):
    library = make_repo(shop.folder / "library", {"lib.txt": "lib\n"})
    git(shop.repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    commit(shop.repo, {})
    await shop.fetch()
    assert await shop.says("cat vendor/lib.txt") == "lib"


async def test_an_exclusive_gate_runs_one_at_a_time(shop):
    gate = {"run": 'echo in >> "$TALLY" && git log && echo out >> "$TALLY"', "exclusive": True}
    await together(*(shop.says(gate, {"a.txt": str(n)}) for n in range(4)))
    assert shop.tallied() == ["in", "out"] * 4
    assert "its turn at test" in shop.waits and "a Gate slot" not in shop.waits


async def test_secrets_and_variables_that_change_a_run_reach_no_gate_and_no_file(shop):
    token, key, named = "forge-0123456789", "model-0123456789", "named-0123456789"
    shop.env |= {"GH_TOKEN": token, "ALIAS": token, "ANTHROPIC_API_KEY": key, "NPM_TOKEN": named, "PLAIN": "kept"}
    shop.env |= {"PYTEST_ADDOPTS": "-k add", "GIT_DIR": "/nowhere", "CARGO_TARGET_DIR": "/shared"}
    gate = {
        "run": f'env > "$TALLY"; env; {REPORT % f"<failure>{chr(39)}$NPM_TOKEN{chr(39)}</failure>"}',
        "env": {"NPM_TOKEN": "$NPM_TOKEN", "WANTED": "$GH_TOKEN"},
    }
    result = await shop.run(gate)
    seen = shop.tally.read_text()
    assert "PLAIN=kept" in seen and f"NPM_TOKEN={named}" in seen
    assert not [word for word in (token, key, "-k add", "/nowhere", "=/shared") if word in seen]
    stored = b"".join(file.read_bytes() for file in shop.home.path.rglob("*") if file.is_file())
    assert "[redacted]" in result.tests[0].output and named.encode() not in stored


async def test_a_gate_that_prints_without_end_fills_neither_memory_nor_disk(shop):
    size = 2**30 if os.environ.get("BONDSMITH_LONG") else 2**26
    tracemalloc.start()
    result = await shop.run(f"echo first; yes some output | head -c {size}; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    log = (shop.home.path / result.folder / "output.log").read_bytes()
    assert log.startswith(b"first") and log.endswith(b"last\n") and b"bytes are left out" in log
    assert len(log) < 2**24 and peak < 2**25 and result.tail.endswith("last\n")


@pytest.mark.parametrize("size", [0, 99, 100, 101, 119, 120, 121, 500])
def test_output_is_whole_until_it_is_too_long(tmp_path, monkeypatch, size):
    monkeypatch.setattr(output, "HEAD_BYTES", 100)
    monkeypatch.setattr(output, "TAIL_BYTES", 20)
    text = (b"0123 456 " * 60)[:size]
    with output.Output(tmp_path / "log", {}) as log:
        for at in range(0, size, 7):
            log.write(text[at : at + 7])
    stored = (tmp_path / "log").read_bytes()
    assert stored == text if size <= 120 else stored.startswith(text[:95]) and stored.endswith(text[-20:])


async def test_a_workers_clone_is_set_up_once_and_a_failure_is_named(shop):
    write(shop.repo, {".env": "A=1\n"})
    clone = Clone(shop.store, shop.home.path / "clones" / "shop")
    setup = {"run": f"{COUNT}; mkdir -p deps; cp .env deps", "keep": ["deps"], "copy": [".env"]}

    async def ready(setup):
        await clone.prepare(shop.head, "work")
        return await shop.set_up(clone, setup=setup)

    await clone.prepare(shop.head, "work")
    await shop.set_up(clone, setup=setup)
    env = await ready(setup)
    assert (clone.path / "deps/.env").read_text() == "A=1\n" and len(shop.tallied()) == 1
    assert git(clone.path, "status", "--porcelain") == ""
    assert subprocess.run([sys.executable, "-c", ""], env=env, capture_output=True).stderr == b""
    remove(clone.path)
    await ready(setup)
    assert len(shop.tallied()) == 2
    with pytest.raises(SetupFailed, match="exited with 7\nbroken"):
        await ready({"run": "echo broken; exit 7"})


async def test_a_set_up_gets_the_secrets_that_it_names_and_the_gate_does_not(shop):
    shop.env |= {"NPM_TOKEN": "named-0123456789", "OTHER_TOKEN": "other-0123456789"}
    setup = {"run": 'echo "$NPM_TOKEN$OTHER_TOKEN" | tee "$TALLY"', "env": {"NPM_TOKEN": "$NPM_TOKEN"}}
    assert await shop.says('echo "[$NPM_TOKEN]"', setup=setup) == "[redacted]\n[]"
    assert shop.tallied() == ["named-0123456789"]


async def test_a_change_of_attributes_rewrites_the_files_of_a_warm_checkout(shop):
    assert await shop.says("wc -c <a.txt") == "4"
    assert await shop.says("wc -c <a.txt", {".gitattributes": "*.txt eol=crlf\n"}) == "5"
    write(shop.repo, {".git/info/attributes": "*.txt eol=crlf\n"})
    await shop.fetch()
    assert await shop.says("wc -c <a.txt") == "5"


async def test_a_file_under_git_crypt_stays_encrypted_unless_copy_names_it(shop):
    program("git-crypt")
    git(shop.repo, "crypt", "init")
    commit(shop.repo, {".gitattributes": "live filter=git-crypt\n", "live": "clear\n"})
    await shop.fetch()
    assert 'copy = ["PATH"]' in (await shop.run("grep -q clear live")).tail
    result = await shop.run("grep -q clear live", setup={"copy": ["live"]})
    assert result.passed and not result.touched
