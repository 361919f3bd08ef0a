"""A proof that travels."""

import base64
import json
import shutil
import subprocess

import pytest

from bondsmith.proof.file import write_proof
from bondsmith.proof.statement import Predicate, Statement
from tests.support.changes import branch
from tests.support.programs import program
from tests.support.proofs import predicate_in, statement_in
from tests.support.repos import commit, git, make_repo, write
from tests.support.unittest_repo import BEND, BREAK, CONFIG, RIGHT, STOCK, TEST
from tests.support.user import may_write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_mutants")]


@pytest.fixture(scope="module")
def made_once(tmp_path_factory):
    return tmp_path_factory.mktemp("proof")


@pytest.fixture
def proof(cli, tmp_path, made_once):
    """Of a change to an allowed test, with a clone of it in `clone`."""
    program("ssh-keygen")
    if not (made_once / "home").exists():
        repo = branch(made_once / "shop", STOCK, [TEST, RIGHT, BREAK, BEND])
        cli("bondsmith check --allow test_low --proof ../proof.json", repo)
        shutil.copytree(tmp_path / "home/keys", made_once / "home/keys")
    shutil.copytree(made_once, tmp_path, dirs_exist_ok=True)
    git(tmp_path, "clone", "-q", "shop", "clone")
    return tmp_path / "proof.json"


def verify(cli, proof, code=0, flags="", home="reader"):
    return cli(f"bondsmith verify ../{proof.name} {flags}", proof.parent / "clone", code, home)


def rewritten(proof, change, key=None):
    """A copy with its predicate changed, and signed again if there is a key."""
    statement, copy = statement_in(proof), proof.with_name("copy.json")
    change(statement["predicate"])
    payload = base64.b64encode(json.dumps(statement).encode()).decode()
    copy.write_text(json.dumps(json.loads(proof.read_text()) | {"payload": payload}))
    if key:
        write_proof(copy, Statement.model_validate(statement).predicate, key)
    return copy


def new_key(path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", path], check=True)
    return path


def test_a_proof_is_an_in_toto_statement_that_is_proved_again_from_git_alone(cli, proof, tmp_path, monkeypatch):
    document, head = statement_in(proof), git(tmp_path / "shop", "rev-parse", "HEAD")
    assert document["_type"] == "https://in-toto.io/Statement/v1"
    assert document["subject"] == [{"name": "shop", "digest": {"gitCommit": head}}]
    assert document["predicate"]["repos"]["shop"]["config"]["gates"]["test"]["run"] == "sh test.sh"
    assert str(tmp_path.parent) not in json.dumps(document)
    assert (tmp_path / "home/keys/signing").stat().st_mode & 0o077 == 0

    monkeypatch.setenv("TALLY", str(tmp_path / "tally"))
    write(
        tmp_path, {"tally": "", **{f"{home}/config.toml": may_write(tmp_path / "tally") for home in ("home", "reader")}}
    )
    (tmp_path / "shop").rename(tmp_path / "gone")
    for runs, home, signer in ((4, "home", "Signed by you"), (8, "reader", "have not said you trust")):
        said = verify(cli, proof, home=home).out
        assert signer in said and "The signer allowed: test_low" in said and said.startswith("Verified: ")
        assert (tmp_path / "tally").read_text().split().count("whole") == runs


def test_a_proof_that_was_changed_or_is_no_proof_is_refused(cli, proof, tmp_path):
    for change in (lambda it: it.update(flow="x"), lambda it: it["steps"][0]["allowed"].append("tests")):
        assert "it was changed after it was signed" in verify(cli, rewritten(proof, change), 1).err
    for text, said in (("", "is empty"), ("[]", "is not a proof"), (proof.read_text()[:500], "is not JSON")):
        write(tmp_path, {"other.json": text})
        assert said in verify(cli, tmp_path / "other.json", 2).err
    git(tmp_path, "clone", "-q", "--single-branch", "-b", "main", f"file://{tmp_path}/shop", "older")
    assert "lacks the commit" in verify(cli, proof, 2, "--repo ../older").err


def test_a_good_signature_does_not_make_a_false_proof_true(cli, proof, tmp_path):
    forged = rewritten(proof, lambda it: it["steps"][0].update(allowed=[]), new_key(tmp_path / "key"))
    found = json.loads(verify(cli, forged, 1, "--json").out)
    assert [each["condition"] for each in found["conditions"] if not each["holds"]] == ["old_tests_pass_on_new_code"]
    held = rewritten(proof, lambda it: it.update(holds=False), tmp_path / "key")
    assert "The proof itself says" in verify(cli, held, 1).out


def test_a_proof_is_not_verified_for_a_head_that_it_is_not_about(cli, proof, tmp_path):
    clone = tmp_path / "clone"
    git(clone, "branch", "proven")
    commit(clone, {"later": ""})
    said = verify(cli, proof, 1).out
    assert "HEAD has moved past it" in said and said.startswith("Not verified: ")
    assert verify(cli, proof, 0, said.partition("add: ")[2].splitlines()[0]).out.startswith("Verified: ")
    assert not json.loads(verify(cli, proof, 1, "--commit HEAD --json").out)["holds"]
    assert "no branch, tag or commit 'absent'" in verify(cli, proof, 2, "--commit absent").err

    git(clone, "switch", "-q", "--detach", "proven")
    assert "origin/main is another commit" in verify(cli, proof, 1, "--commit proven --commit origin/main").out
    git(clone, "commit", "-q", "--amend", "-m", "Amended")
    assert "HEAD is another commit" in verify(cli, proof, 1).out
    git(clone, "switch", "-q", "--detach", "origin/main")
    assert "and your HEAD is" in verify(cli, proof).out


def test_a_part_of_a_proof_is_not_verified(cli, proof, tmp_path):
    key, other = new_key(tmp_path / "key"), git(make_repo(tmp_path / "web", {"w": ""}), "rev-parse", "HEAD")

    predicate = predicate_in(proof)
    predicate["repos"]["web"] = predicate["repos"]["shop"] | {"base": other, "head": other}
    write_proof(both := tmp_path / "both.json", Predicate.model_validate(predicate), tmp_path / "home/keys/signing")
    found = json.loads(verify(cli, both, 4, "--json", home="home").out)
    assert (found["holds"], found["not_run"]) == (False, ["web"])
    assert verify(cli, both, 0, "--repo . --repo ../web", home="home").out.startswith("Verified: ")

    empty = rewritten(proof, lambda it: it["steps"][0].update(conditions=[]), key)
    assert "its signer is not trusted" in verify(cli, empty, 4).out
    failed = {"condition": "committed", "holds": False, "required": "", "found": ""}
    held = rewritten(proof, lambda it: it["steps"][0]["conditions"].append(failed), key)
    assert "The proof itself says" in verify(cli, held, 1).out


def test_a_command_that_the_repo_lacks_runs_only_for_a_trusted_signer(cli, proof, tmp_path):
    key, marker = new_key(tmp_path / "key"), tmp_path / "ran"
    write(tmp_path, {"reader/config.toml": may_write(tmp_path)})

    def with_config(change):
        return rewritten(proof, lambda it: change(it["repos"]["shop"]["config"]), key)

    for change in (
        lambda it: it["gates"]["test"].update(env={"PATH": "."}),
        lambda it: it["gates"]["test"].update(before=f"touch '{marker}'"),
        lambda it: it["setup"].update(run=f"touch '{marker}'"),
        lambda it: it["setup"].update(env={"PIP_INDEX_URL": "$A_SECRET"}),
        lambda it: it["setup"].update(copy=[".env"]),
        lambda it: it["tests"].update(canary={"text": "{name}"}),
        lambda it: it["gates"]["test"].update(run=f"touch '{marker}'; sh test.sh"),
    ):
        refusal = verify(cli, forged := with_config(change), 2).err
        assert "nothing was run" in refusal and not marker.exists()

    line = refusal.rpartition("this line: ")[2].replace("NAME", "dev@example.com")
    (tmp_path / "signers").write_text(f"# The team\r\n{line}", encoding="utf-16")
    assert "Signed by dev@example.com" in verify(cli, forged, 0, "--allowed-signers ../signers").out and marker.exists()
    assert "not an allowed signer" in verify(cli, proof, 1, "--allowed-signers ../signers", home="home").err
    assert "key.pub: line 1" in verify(cli, proof, 2, "--allowed-signers ../key.pub").err


def test_the_users_own_key_signs(cli, tmp_path):
    repo, key = branch(tmp_path / "shop", STOCK | {CONFIG: "[gates.test]\nrun = 'true'"}, []), new_key(tmp_path / "key")
    write(tmp_path, {"home/config.toml": f"signing_key = '{key}'"})
    cli("bondsmith check --proof ../proof.json", repo, 4)
    assert not (tmp_path / "home/keys/signing").exists()
    assert "Signed by you" in cli("bondsmith verify ../proof.json", repo, 1).out
    assert "Could not check: " in cli("bondsmith proof --show ../proof.json", repo, 1).out.splitlines()[0]
