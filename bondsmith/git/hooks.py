"""Finds the user's commit hooks for a Worker's clone, where they run in the sandbox and for one attempt only."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from bondsmith.base.event_loop import in_thread
from bondsmith.base.redaction import Redactor
from bondsmith.git import user_config
from bondsmith.git.command import Env
from bondsmith.git.store import Store

FOLDER = ".git/user-hooks"  # as deep as .git/hooks, since a hook may find the root from its own path
MAX_FILES, MAX_BYTES = 200, 2**20
_OF_COMMITS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg")
# These send, deploy or notify, and may hold the logins for that.
_OF_OTHER_EVENTS = ("post-", "pre-push", "pre-re", "pre-a", "applypatch", "update", "reference-", "sendemail", "fsmon")
_TOOL_CONFIGS = ("lefthook.yml", ".lefthook.yml", ".lintstagedrc", ".lintstagedrc.json", "lint-staged.config.js")
_RUNS_TESTS = re.compile(
    rb"\b(pytest|unittest|jest|vitest|mocha|nextest|tox|nox"
    rb"|(p?npm|yarn|bun|go|cargo|make|just|manage.py)( run)? test)\b"
)


@dataclass(frozen=True)
class Hooks:
    path: str = ""  # for core.hooksPath
    files: dict[str, bytes] = field(default_factory=dict)  # to write in `FOLDER`
    ignored: tuple[str, ...] = ()  # to copy from the user's checkout, such as what husky generates
    withheld: tuple[str, ...] = ()  # those that hold a secret

    @property
    def run_pre_commit(self) -> bool:
        """Whether they start the tool of that name, whose environments are in a cache of the user's."""
        return any(b"pre-commit.com" in content for content in self.files.values())


async def find_hooks(store: Store, commit: str, env: Env) -> Hooks:
    """Hooks that the repo tracks are the commit's own. Any others are copied."""
    origin, named = store.origin, user_config.for_workers(store.git).hooks_path
    checkout, named = origin.working_tree, f"{env.get('HOME', '')}{named[1:]}" if named.startswith("~/") else named
    if not named:
        return await in_thread(_copies, origin.git_folder / "hooks", env) if checkout and origin.git_folder else Hooks()
    inner = posixpath.normpath(os.path.relpath(named, checkout) if checkout and os.path.isabs(named) else named)
    if inner.partition("/")[0] not in ("", "..", ".git"):
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", inner)
        ignored = (await origin.ask(env, *listing)).fields[:MAX_FILES] if checkout else []
        is_tracked = await in_thread(store.entry, commit, inner)
        if ignored or is_tracked:
            safe = await in_thread(_copies, checkout / inner, env) if checkout and ignored else Hooks()
            copied = tuple(each for each in ignored if os.path.relpath(each, inner) in safe.files)
            return Hooks(inner, {}, copied, safe.withheld)
    return await in_thread(_copies, (checkout or Path("/dev/null")) / named, env)


def run_tests(hooks: Hooks, store: Store, commit: str) -> bool:
    """Whether the hooks start a test runner, by their own text or a hook tool's config. It blocks."""
    scripts = [posixpath.normpath(f"{hooks.path}/{up}{name}") for up in ("", "../") for name in _OF_COMMITS]
    texts = [*hooks.files.values(), *(store.read(commit, path) or b"" for path in (*scripts, *_TOOL_CONFIGS))]
    texts += re.findall(rb"entry:.*(?:\n\s+args:.*)?", store.read(commit, ".pre-commit-config.yaml") or b"")
    texts += re.findall(rb'"(?:lint-staged|husky)": *{[^}]*', store.read(commit, "package.json") or b"")
    return bool(hooks.path) and any(_RUNS_TESTS.search(re.sub(rb"(?m)^\s*#.*", b"", text)) for text in texts)


def _copies(folder: Path, env: Env) -> Hooks:
    contents = {str(file.relative_to(folder)): file.read_bytes() for file in islice(_files(folder), MAX_FILES)}
    if not contents:
        return Hooks()
    redactor = Redactor(env)
    secret = tuple(name for name, content in contents.items() if redactor.whole(content) != content)
    return Hooks(FOLDER, {name: content for name, content in contents.items() if name not in secret}, (), secret)


def _files(folder: Path) -> Iterator[Path]:
    for top, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", *_OF_OTHER_EVENTS)))
        for file in (Path(top, name) for name in sorted(names) if not name.startswith(_OF_OTHER_EVENTS)):
            is_off = file.suffix == ".sample" or (file.name in _OF_COMMITS and not os.access(file, os.X_OK))
            if not is_off and file.is_file() and os.access(file, os.R_OK) and file.stat().st_size <= MAX_BYTES:
                yield file
