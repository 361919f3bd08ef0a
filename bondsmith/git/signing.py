"""Signs a clone's new commits from outside the sandbox, where the user's key is.

A Worker has no key and no agent, so it commits unsigned. Each new commit is then made again, as a rebase would make it:
with the same tree, author, dates and message, and with the user as its committer. Git builds what is signed from those
parts, so a Worker can have nothing signed but a commit of its own work.
"""

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bondsmith.base.environment import child_environment
from bondsmith.base.errors import BondsmithError
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import make_folder, remove, small_text
from bondsmith.git import refs, user_config
from bondsmith.git.clone import Clone
from bondsmith.git.command import ANY_CODE, Env, run_git
from bondsmith.git.origin import remote_branches, with_config
from bondsmith.git.plumbing import quoted, revisions
from bondsmith.git.store import Store

_PERSON = re.compile(r"(.*?) ?<(.*)> (\d+ [+-]\d+)")
_PUBLIC_REFS = ("refs/heads", "refs/fetched", "refs/pushed")


def without_signing(env: Env) -> dict[str, str]:
    """Returns the variable that turns signing off for one process, as `git -c` does, whatever its config says."""
    given = env.get("GIT_CONFIG_PARAMETERS", "")
    return {"GIT_CONFIG_PARAMETERS": f"{given} 'commit.gpgsign=false' 'tag.gpgsign=false'".lstrip()}


async def sign_new_commits(clone: Clone, head: str, taken: Collection[str], env: Env) -> str:
    """Signs what the store has copied of a clone, if the user's commits are signed. Returns the new head.

    It leaves the history of the commits in `taken`, of the store's branches and of the origin, and a commit that the
    user has signed. The clone moves last, so this is safe to repeat.
    """
    store = clone.store
    if head in taken or not await store.signs(env):
        return head
    signed: dict[str, str] = {}
    for commit in await _new_commits(store, head, taken, env):
        old = await in_thread(store.objects.parents, commit)
        parents = [signed.get(parent, parent) for parent in old]
        if parents != list(old) or not await _is_signed_by_user(store, commit, env):
            signed[commit] = await _commit_again(store, commit, parents, env)
    if head in signed:
        await in_thread(_move_refs, clone.path / ".git", signed, abandon=False)
    return signed.get(head, head)


async def _new_commits(store: Store, head: str, taken: Iterable[str], env: Env) -> list[str]:
    """Lists them with parents first."""
    known = {*taken, *(tip for prefix in _PUBLIC_REFS for tip in store.refs(prefix).values())}
    args = ("rev-list", "--reverse", "--topo-order", "--ignore-missing", "--stdin")
    with suppress(BondsmithError):  # an origin that cannot be reached has only what was fetched from it
        if store.origin.is_local:
            borrowing = child_environment(env, {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(store.git / "objects")})
            origin, selected = store.origin.location, revisions([head], known)
            listed = await run_git((*args, "--not", "--all"), borrowing, cwd=origin, stdin=selected)
            return listed.text.split()
        known |= set((await remote_branches(store.origin, env, store.git)).commits.values())
    return (await store.run(*args, stdin=revisions([head], known))).text.split()


async def _is_signed_by_user(store: Store, commit: str, env: Env) -> bool:
    """Checks the signature, since a Worker can write one that is false, or sign with a key of its own."""
    header = (await in_thread(store.blob, commit)).partition(b"\n\n")[0]
    if b"\ngpgsig " not in header:
        return False
    # With no allowed signers, git still checks an SSH signature, and names its key.
    settings = {**user_config.identity(store.git), "gpg.ssh.allowedsignersfile": os.devnull}
    as_user = with_config(child_environment(env, {"GIT_DIR": str(store.git)}), *settings.items())
    shown = await run_git(("show", "-s", "--no-show-signature", "--format=%G? %GK", commit), as_user, codes=ANY_CODE)
    verdict, _, key = shown.text.partition(" ")
    if verdict not in ("G", "U"):
        return False
    # GPG knows only the keys in the user's keyring.
    own = settings.get("user.signingkey", "")
    return not key.startswith("SHA256:") or key in await in_thread(_ssh_fingerprint, own, env)


def _ssh_fingerprint(key: str, env: Env) -> str:
    """`key` is as in git's config: a file, or the public key itself."""
    is_literal = key.startswith(("key::", "ssh-"))
    file = "-" if is_literal else re.sub("^~(?=/)", lambda _: env.get("HOME", "~"), key)
    given = key.removeprefix("key::").encode() + b"\n"
    with suppress(OSError):
        listed = subprocess.run(["ssh-keygen", "-lf", file], input=given, env=env, capture_output=True)
        return listed.stdout.decode(errors="replace")
    return ""


async def _commit_again(store: Store, commit: str, parents: list[str], env: Env) -> str:
    header, _, message = (await in_thread(store.blob, commit)).partition(b"\n\n")
    fields = dict(line.partition(" ")[::2] for line in reversed(os.fsdecode(header).split("\n")))
    as_before = dict(env)
    if author := _PERSON.fullmatch(fields["author"]):
        name = author[1] if re.search(r"\w", author[1]) else user_config.identity(store.git)["user.name"]
        as_before |= {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": author[2], "GIT_AUTHOR_DATE": f"@{author[3]}"}
    if committer := _PERSON.fullmatch(fields["committer"]):
        as_before["GIT_COMMITTER_DATE"] = f"@{committer[3]}"
    as_before = with_config(as_before, ("i18n.commitEncoding", fields.get("encoding", "UTF-8")))
    return await store.commit(fields["tree"], parents, message, as_before)


def _move_refs(git: Path, signed: Mapping[str, str]) -> None:
    """Moves the clone's branches, tags and detached HEAD to the signed commits, so that none keeps an unsigned twin.

    Each pair has one tree, so the index and files stay. A branch that the user has committed to since stays too.
    """
    tips = refs.under(git, "refs/heads") | refs.under(git, "refs/tags")
    named = small_text(git / "HEAD").strip().removeprefix("ref: ")
    current = "HEAD" if refs.SHA.fullmatch(named) else named
    tips.pop(current, None)
    for name, tip in (*tips.items(), (current, refs.read(git, "HEAD") or "")):
        if tip in signed and ".." not in name:
            for folder in reversed(Path(name).parents):  # a link on the way could lead anywhere
                make_folder(git / folder)
            if (git / name).is_dir():
                remove(git / name)
            refs.write(git, name, signed[tip])
