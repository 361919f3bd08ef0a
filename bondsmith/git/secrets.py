"""Finds the secrets that some commits add: in any version of a file, in a file's name, or in a message."""

import os
from collections.abc import Collection, Iterator, Sequence

from bondsmith.base.event_loop import in_thread
from bondsmith.base.redaction import Redactor
from bondsmith.base.text import storable
from bondsmith.facts.secrets import AddedSecret
from bondsmith.git import trees
from bondsmith.git.store import Store


async def added_secrets(
    store: Store, head: str, bases: Sequence[str], redactor: Redactor, allowed: Collection[str]
) -> tuple[AddedSecret, ...]:
    """Looks at every commit of `head` that no base has, since a secret that was removed again is still pushed.

    A value does not count if a base has it, or if the user has allowed a place that has it.
    """
    listing = ("--raw", "-z", "-c", "--root", "--no-renames", "--no-abbrev", "--reverse", "--topo-order", "--format=%H")
    log = await store.run("log", *listing, head, "--not", *bases, "--")
    if not (found := await in_thread(lambda: list(_in_commits(store, log.fields, redactor)))):
        return ()
    patterns = b"\n".join({line for value, _ in found for line in value.splitlines() if line})
    in_bases = (await store.run("grep", "-aFoh", "-f", "-", *bases, "--", stdin=patterns, codes=(0, 1))).out
    excused = {value for value, place in found if place.id in allowed or value in in_bases}
    places = {place.id: place for value, place in reversed(found) if value not in excused}
    return tuple(reversed(places.values()))


def _in_commits(store: Store, log: list[str], redactor: Redactor) -> Iterator[tuple[bytes, AddedSecret]]:
    """Reads a raw log, in which each commit is followed by a status and a path for each file that it changes."""
    commit, fields = "", iter(log)
    for field in filter(None, (each.strip() for each in fields)):
        if not field.startswith(":"):
            commit = field
            message = store.blob(commit).partition(b"\n\n")[2]
            yield from _in_text(message, AddedSecret(commit, commit, "message"), redactor)
            continue
        words, path = field.lstrip(":").split(), os.fsencode(next(fields))
        mode, blob, status = words[len(words) // 2 - 1], words[-2], words[-1]
        shown = storable(os.fsdecode(redactor.whole(path)))
        if set(status) == {"A"}:
            yield from _in_text(path, AddedSecret(commit, blob, "name", shown), redactor)
        if blob.strip("0") and mode != trees.SUBMODULE:
            yield from _in_text(store.blob(blob), AddedSecret(commit, blob, "content", shown), redactor)


def _in_text(data: bytes, place: AddedSecret, redactor: Redactor) -> Iterator[tuple[bytes, AddedSecret]]:
    line, counted = 1, 0
    for value, offset in sorted(redactor.sure_secrets(data).items(), key=lambda each: each[1]):
        line, counted = line + data.count(b"\n", counted, offset), offset
        yield value, place._replace(line=line)
