import os
import subprocess
import tempfile

import pytest

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.git import store as store_module
from bondsmith.git.clone import Clone
from bondsmith.git.signing import sign_new_commits, without_signing
from tests.support.programs import program
from tests.support.repos import commit, git, write
from tests.support.stores import fetched, sign_with_ssh, ssh_key

pytestmark = pytest.mark.anyio
WHAT_STAYS = "--format=%T %an %ae %ad %cd %e %B"


@pytest.fixture(params=["ssh", "gpg"])
def key(request, repo, tmp_path, monkeypatch):
    if request.param == "ssh":
        yield sign_with_ssh(repo, tmp_path)
        return
    with tempfile.TemporaryDirectory() as keyring:  # short enough for the agent's socket
        monkeypatch.setenv("GNUPGHOME", keyring)
        made = [program("gpg"), "--batch", "--passphrase", "", "--quick-gen-key", "me@example.com", "ed25519"]
        subprocess.run(made, check=True, capture_output=True)
        git(repo, "config", "user.signingkey", "me@example.com")
        git(repo, "config", "commit.gpgsign", "true")
        yield
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


async def clone_of(home, repo):
    store, _, base = await fetched(home, repo)
    clone = Clone(store, home / "clone")
    await clone.prepare(base, "work")
    return clone, base


def worker(clone, script):
    subprocess.run(["sh", "-ec", script], cwd=clone.path, env=os.environ | without_signing({}), check=True)


async def take(clone, base):
    return await sign_new_commits(clone, await clone.collect(), [base], os.environ)


def verdicts(clone, revisions):
    return "".join(git(clone.path, "log", "--format=%G?", revisions).split())


async def test_new_commits_and_merges_are_signed_and_otherwise_the_same(home, repo, key):
    clone, base = await clone_of(home, repo)
    worker(
        clone,
        r"""
        git switch -qc side; echo 1 > one; git add one
        git commit -qm One --author 'Zoë <z@example.com>' --date '2001-02-03 04:05:06 +0530'
        git switch -q work; echo 2 > two; git add two
        printf '# caf\351  \n\n\n' | git -c i18n.commitEncoding=latin1 commit -q --cleanup=verbatim -F -
        git merge -q --no-ff -m Join side; echo draft > two; echo staged > new; git add new
        """,
    )
    git(clone.path, "tag", "--no-sign", "mark", "side")
    before = git(clone.path, "log", "--graph", WHAT_STAYS), git(clone.path, "status", "--porcelain", "--branch")
    assert verdicts(clone, "HEAD") == "NNNN"
    head = await take(clone, base)
    assert (git(clone.path, "rev-parse", "work"), verdicts(clone, "HEAD")) == (head, "GGGN")
    assert before == (git(clone.path, "log", "--graph", WHAT_STAYS), git(clone.path, "status", "--porcelain", "-b"))
    assert await take(clone, base) == head
    assert verdicts(clone, "side") == "GN" and (await clone.work(head)).commits == []


async def test_what_a_person_signed_and_what_the_origin_has_keep_their_ids(home, repo, key):
    clone, base = await clone_of(home, repo)
    git(repo, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Theirs")
    git(clone.path, "pull", "-q", repo)
    mine = commit(clone.path, {"by": "hand"})
    worker(clone, "git switch -q --detach; git commit -qm Worker --allow-empty")
    head = await take(clone, base)
    assert git(clone.path, "rev-parse", "HEAD", "HEAD~").split() == [head, mine]
    assert verdicts(clone, f"{base}..") == "GGN"


async def test_the_history_of_a_remote_origin_keeps_its_ids(home, repo, tmp_path, monkeypatch):
    sign_with_ssh(repo, tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(repo / ".git/config"))
    clone, base = await clone_of(home, f"file://{repo}")
    git(repo, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Theirs")
    worker(clone, f"git pull -q '{repo}'; git commit -qm Worker --allow-empty")
    await take(clone, base)
    assert verdicts(clone, f"{base}..") == "GN"


async def test_a_false_signature_and_one_by_another_key_are_replaced(home, repo, key, tmp_path):
    clone, base = await clone_of(home, repo)
    worker(clone, f"git -c gpg.format=ssh commit -qm Other --allow-empty -S{ssh_key(tmp_path / 'other')}")
    await take(clone, base)
    worker(
        clone, "git reset -q $(git cat-file commit HEAD | sed 's/^Other/False/' | git hash-object -wt commit --stdin)"
    )
    assert verdicts(clone, f"{base}..") == "B"
    await take(clone, base)
    assert verdicts(clone, f"{base}..") == "G"


async def test_no_link_in_the_clone_leads_the_move_elsewhere(home, repo, tmp_path):
    sign_with_ssh(repo, tmp_path)
    clone, base = await clone_of(home, repo)
    decoy = tmp_path / "decoy"
    worker(clone, "git commit -qm One --allow-empty")
    unsigned = await clone.collect()
    worker(clone, f"mv .git/refs/heads {decoy}; ln -s {decoy} .git/refs/heads")
    assert await sign_new_commits(clone, unsigned, [base], os.environ) != unsigned
    assert (decoy / "work").read_text().strip() == unsigned


async def test_a_key_that_fails_or_never_answers_is_an_error_until_the_config_is_mended(
    home, repo, tmp_path, monkeypatch
):
    sign_with_ssh(repo, tmp_path).unlink()
    clone, base = await clone_of(home, repo)
    worker(clone, "git commit -qm One --allow-empty")
    unsigned = await clone.collect()
    with pytest.raises(EnvironmentFailed, match=r"(?s)could not sign one with the key .*fix: unlock"):
        await take(clone, base)
    write(tmp_path, {"asks": "#!/bin/sh\nexec tail -f /dev/null\n"})
    (tmp_path / "asks").chmod(0o755)
    git(repo, "config", "gpg.ssh.program", tmp_path / "asks")
    monkeypatch.setattr(store_module, "SIGNING_SECONDS", 0.1)
    with pytest.raises(EnvironmentFailed, match="gave no answer"):
        await take(clone, base)
    git(repo, "config", "commit.gpgsign", "false")
    assert await take(clone, base) == unsigned
