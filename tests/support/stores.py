"""Git stores of real repos."""

import os
import subprocess

import pytest

from bondsmith.git.clone import Clone
from bondsmith.git.origin import find_origin
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from tests.support.programs import program
from tests.support.repos import IDENTITY, commit, git, make_repo


async def fetched(home, repo, ref=None, env=os.environ):
    """A store that has fetched a repo's base, with that base's branch and commit."""
    store = await Store.open(Home(home), await find_origin(str(repo), env))
    return store, *await store.fetch_base(ref, env)


def shell(clone, script, code=0):
    """Runs shell commands in the clone, where git has been told no identity."""
    env = {name: value for name, value in os.environ.items() if name not in IDENTITY}
    env |= {"STORE": str(clone.store.git), "OUTSIDE": str(clone.path.parent)}
    done = subprocess.run(["sh", "-ec", script], cwd=clone.path, env=env, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout.strip()


def contents(folder):
    """Every file's bytes, those in `.git` too."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def home(tmp_path):
    return tmp_path / "my: höme"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", {"a.txt": "a\n", "src/b.txt": "b\n", ".gitignore": "build/\n"})


@pytest.fixture
async def store(home, repo):
    return (await fetched(home, repo))[0]


@pytest.fixture
def base(store):
    return next(iter(store.refs("refs/fetched").values()))


@pytest.fixture
async def clone(store, base, home):
    made = Clone(store, home / "clones/shop")
    await made.prepare(base, "bondsmith/fix")
    return made


def ssh_key(path):
    subprocess.run([program("ssh-keygen"), "-qN", "", "-t", "ed25519", "-f", path], check=True)
    return path


def sign_with_ssh(repo, folder):
    """Has the repo's commits signed with a new key, the only one that git takes for good there. Returns its file."""
    key = ssh_key(folder / "key")
    (folder / "signers").write_text(f"me {key.with_suffix('.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingkey": key, "gpg.ssh.allowedSignersFile": folder / "signers"}
    for setting in (settings | {"commit.gpgsign": "true"}).items():
        git(repo, "config", *setting)
    return key


def use_lfs(repo, files):
    """Commits these files, with every `*.bin` kept in Git LFS."""
    program("git-lfs")
    git(repo, "lfs", "install", "--local", "--skip-repo")
    return commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", **files})
