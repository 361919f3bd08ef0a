"""Turns `--base` into a branch and a commit of the origin."""

from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.errors import BadInput, EnvironmentFailed, nearest
from bondsmith.git.command import ANY_CODE, CHECK_REMOTE, Env, GitOutput, run_git
from bondsmith.git.origin import Origin
from bondsmith.git.refs import SHA

HEADS, REMOTES = "refs/heads/", "refs/remotes/"
_TRUNKS = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Branches:
    """An origin's refs, by their full names."""

    commits: dict[str, str]
    current: str  # the branch that HEAD is on, if any
    remote_default: str = ""  # what a checkout's remote calls its default branch

    def find(self, name: str) -> str | None:
        """Finds the ref that a user means by a name. As for `git switch`, a remote's branch needs no prefix."""
        exact = (name, f"{HEADS}{name}", f"refs/tags/{name}", f"{REMOTES}{name}", f"{REMOTES}origin/{name}")
        elsewhere = (ref for ref in self.commits if ref.startswith(REMOTES) and _branch(ref) == name)
        return next((ref for ref in exact if ref in self.commits), None) or next(elsewhere, None)

    def default(self) -> str:
        """Returns the branch that work is merged into."""
        others = [ref for ref in self.commits if ref.startswith(HEADS) and ref != self.current]
        usual = next(filter(None, map(self.find, _TRUNKS)), "")
        return self.remote_default or usual or (others[0] if len(others) == 1 else self.current)


async def resolve(origin: Origin, ref: str | None, env: Env, store: Path) -> tuple[str, str]:
    """Returns the branch and commit of `ref`, or of the origin's HEAD. A tag or commit gets the default branch."""
    branches = await (_local_branches(origin, env) if origin.is_local else remote_branches(origin, env, store))
    named = (branches.current or "HEAD") if ref in (None, "", "HEAD") else branches.find(ref or "")
    if named in branches.commits and named.startswith((HEADS, REMOTES)):
        return _branch(named), branches.commits[named]
    fallback = branches.default() if origin.is_local else branches.current or branches.default()
    return _branch(fallback) or "HEAD", await _commit(origin, ref or "HEAD", env, branches)


async def default_base(origin: Origin, env: Env) -> str:
    """Names what HEAD is compared with: the default branch, at the later of its local and its remote tip."""
    branches = await _local_branches(origin, env)
    name = _branch(branches.default())
    tips = [ref for ref in branches.commits if ref.startswith((HEADS, REMOTES)) and _branch(ref) == name]
    local = f"{HEADS}{name}"
    remote = next((ref for ref in (f"{REMOTES}origin/{name}", *tips) if ref in tips and ref != local), None)
    if remote and (local == branches.current or local not in tips or await _behind(origin, local, remote, env)):
        return remote.removeprefix(REMOTES)
    if local in tips and local != branches.current:
        return name
    await _commit(origin, "HEAD", env, branches)
    fix = "name the commit that the change starts from, as in --base HEAD~1"
    raise BadInput("there is no other branch to compare HEAD with", where=origin.location, fix=fix)


async def _behind(origin: Origin, ref: str, other: str, env: Env) -> bool:
    return not (await origin.ask(env, "merge-base", "--is-ancestor", ref, other, codes=(0, 1))).code


async def _commit(origin: Origin, revision: str, env: Env, branches: Branches) -> str:
    if origin.is_local:
        args = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        commit = (await origin.ask(env, *args, codes=ANY_CODE)).text
    else:
        commit = branches.commits.get(branches.find(revision) or "", revision.lower())
    if SHA.fullmatch(commit):
        return commit
    known = [_branch(ref) for ref in branches.commits if ref.startswith((HEADS, REMOTES))]
    if not known and (revision == "HEAD" or not origin.is_local):
        fix = 'make one: `git add -A && git commit -m "Start"`'
        raise BadInput("the repo has no commit yet", where=origin.location, fix=fix)
    fix = nearest(revision, known) if known else "fetch it first, with enough history"
    if revision == "HEAD":
        raise BadInput("its HEAD is on no commit", where=origin.location, fix=f"name a branch with --base: {fix}")
    raise BadInput(f"there is no branch, tag or commit {revision!r}", where=origin.location, fix=fix)


async def _local_branches(origin: Origin, env: Env) -> Branches:
    columns = "--format=%(HEAD)%09%(objectname)%09%(refname)%09%(symref)"
    rows = _rows(await origin.ask(env, "for-each-ref", columns, HEADS, REMOTES))
    defaults = {ref: target for _, _, ref, target in rows if target and ref.startswith(REMOTES)}
    return Branches(
        {ref: commit for _, commit, ref, target in rows if not target},
        next((ref for star, _, ref, _ in rows if star == "*"), ""),
        defaults.get(f"{REMOTES}origin/HEAD") or next(iter(defaults.values()), ""),
    )


async def remote_branches(origin: Origin, env: Env, store: Path) -> Branches:
    args = ("ls-remote", "--symref", "--", origin.location, "HEAD", f"{HEADS}*", "refs/tags/*")
    listed = await run_git(args, origin.access(env) | {"GIT_DIR": str(store)}, codes=ANY_CODE)
    if listed.code:
        no_repo = "does not appear to be a git repo" in listed.stderr or "not found" in listed.stderr.lower()
        failure = BadInput if no_repo else EnvironmentFailed
        raise failure(f"git cannot read this repo: {listed.stderr}", where=origin.location, fix=CHECK_REMOTE)
    rows = _rows(listed)
    commits = {ref.removesuffix("^{}"): value for value, ref in rows if SHA.fullmatch(value)}
    return Branches(commits, next((value[5:] for value, ref in rows if ref == "HEAD" and value[:5] == "ref: "), ""))


def _rows(listed: GitOutput) -> list[list[str]]:
    return [line.split("\t") for line in listed.text.split("\n") if line]


def _branch(ref: str) -> str:
    return ref.split("/", 3)[-1] if ref.startswith(REMOTES) else ref.removeprefix(HEADS)
