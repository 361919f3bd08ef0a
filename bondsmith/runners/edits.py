"""Changes source by byte ranges, and works out which folders a change has moved."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from bondsmith.runners.tree import Tree, folder_of

Edit = tuple[int, int, str]  # from, to, and what takes their place


def edited(source: bytes, edits: Iterable[Edit]) -> bytes:
    """An edit inside an earlier one is left out."""
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= done:
            parts += [source[done:start], text.encode(errors="replace")]
            done = end
    return b"".join([*parts, source[done:]])


def appended(source: bytes, text: str) -> bytes:
    return source + b"\n\n" + text.encode(errors="replace")


def moved_folders(renames: Mapping[str, str], new: Tree, suffix: str) -> dict[str, str]:
    """Each folder that has no such file left, and the one that most of its files went to."""
    went: dict[str, Counter[str]] = defaultdict(Counter)
    for before, after in renames.items():
        if before.endswith(suffix):
            went[folder_of(before)][folder_of(after)] += 1
    left = {folder_of(path) for path in new.files if path.endswith(suffix)} if went else set()
    return {folder: targets.most_common(1)[0][0] for folder, targets in went.items() if folder not in left}
