"""Real git repos, made from dictionaries."""

import os
import subprocess
import textwrap

IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Test"), ("EMAIL", "test@example.com"))
}


def git(repo, *args):
    done = subprocess.run(["git", *map(str, args)], cwd=repo, env=os.environ | IDENTITY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write(folder, files):
    """Text is dedented, bytes are written as they are, and None deletes."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())


def commit(repo, files, message="Change"):
    write(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", message)
    return git(repo, "rev-parse", "HEAD")


def make_repo(path, files, branch="main"):
    path.mkdir(parents=True)
    git(path, "init", "-qb", branch)
    commit(path, files, "Start")
    return path
