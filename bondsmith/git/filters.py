"""The repo's filters other than Git LFS. None ever runs outside the sandbox, since its program may be in the tree.

One that only cleans, such as nbstripout, runs for a Worker's commits. One that also smudges, such as git-crypt, needs
what a Worker must not have. Its files stay as they are stored, and no commit that writes one is taken from a clone.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.needs import MissingFact
from bondsmith.git import attributes, submodules, trees, user_config
from bondsmith.git.objects import Unreadable
from bondsmith.git.store import Store

# A clone that is locked, or a URL, has no config that tells.
_ENCRYPTS = re.compile(r"crypt|sops|secret|vault|strongbox|(\b|_)(age|agenix|gpg|openssl)(\b|_)", re.IGNORECASE)


def withheld(store: Store, commit: str) -> list[str]:
    """Names the filters of a commit that no Worker can run. It blocks."""
    commands, named = user_config.for_workers(store.git).filters, attributes.named_filters(store.objects, commit)
    return sorted(name for name in named - {"lfs"} if commands.get(name) == "" or _ENCRYPTS.search(name))


def lent(store: Store, commit: str) -> dict[str, str]:
    """Returns the command of each filter of a commit that a Worker is given. It blocks."""
    commands = user_config.for_workers(store.git).filters
    named = attributes.named_filters(store.objects, commit) - {*withheld(store, commit)} if commands else set()
    return {name: commands[name] for name in sorted(named) if name in commands}


async def cleaned(store: Store, commit: str, paths: Collection[str]) -> set[str]:
    """Picks the paths whose files may differ from the commit's only by a filter that runs for Workers."""
    names = await in_thread(lent, store, commit) if paths else {}
    found = await attributes.filters_of(store.objects, commit, paths) if names else {}
    return {path for path, name in found.items() if name in names}


async def refuse_unfiltered(store: Store, head: str, known: Sequence[str], folder: str = "") -> None:
    """Raises `MissingFact` if a commit that the `known` ones lack has new content under a withheld filter.

    The attributes of those count too, since a Worker can edit its own.
    """
    try:
        names = await in_thread(lambda: {each: withheld(store, each) for each in dict.fromkeys((*known, head))})
    except Unreadable as error:
        raise MissingFact(f"the clone's commit {head[:12]} cannot be read: {error.what}") from None
    if any(names.values()):
        listing = ("--raw", "-z", "-c", "--root", "--no-renames", "--no-abbrev", "--format=")
        log = await store.run("log", *listing, head, "--not", *known, "--")
        stored = await in_thread(lambda: {entry.oid for each in known for entry in store.files(each).values()})
        written = sorted({path for path, blob in _files_in(log.fields) if blob not in stored})
        for commit in (each for each in names if names[each] and written):
            for path, name in (await attributes.filters_of(store.objects, commit, written)).items():
                if name in names[commit]:
                    raise MissingFact(
                        f"a commit writes {folder}{path} without the filter {name}, which no Worker is given, so it "
                        "was not taken. Leave that file out: only the user can change it, on the base branch"
                    )
    pins = await in_thread(lambda: [submodules.present(store.objects, each) for each in (head, *known)])
    for path, pinned in pins[0].items():
        if pinned not in (before := [each[path] for each in pins[1:] if path in each]) and before:
            await refuse_unfiltered(store, pinned, before, f"{folder}{path}/")


def _files_in(log: list[str]) -> Iterator[tuple[str, str]]:
    """Yields the path and the new blob of each file that a raw log writes."""
    for status, path in zip(log[::2], log[1::2], strict=True):
        words = status.strip().lstrip(":").split()
        if words[len(words) // 2 - 1] in (trees.FILE, trees.EXECUTABLE):
            yield path, words[-2]
