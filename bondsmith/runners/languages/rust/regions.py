"""Splits a Rust file into its code, and its `#[cfg(test)]` items, `#[test]` functions and doctests."""

from collections.abc import Iterator

from bondsmith.runners.languages.rust import doctests
from bondsmith.runners.languages.rust.items import Item, items
from bondsmith.runners.syntax import Edit, appended, edited, field, normalized


class RustRegions:
    def tests(self, source: bytes | None) -> str:
        examples = (f"{owner} {text}" for owner, text in sorted(_example_text(source).items()))
        return "\n".join([*_test_text(source), *examples])

    def blend(self, code: bytes | None, tests: bytes | None) -> bytes | None:
        if self.tests(code) == self.tests(tests):
            return code
        if code is not None and tests is not None and _code_text(code) == _code_text(tests):
            return tests
        blended = code or b""
        if _test_text(code) != _test_text(tests):
            blended = edited(blended, [*_removals(blended), *_insertions(blended, tests or b"")])
        return _with_examples(blended, tests)


def _test_items(source: bytes | None) -> list[Item]:
    return [item for item in items(source) if item.is_for_tests and not item.is_in_tests]


def _test_text(source: bytes | None) -> list[str]:
    return sorted(f"{'.'.join(item.path)} {normalized(*item.leading, item.node)}" for item in _test_items(source))


def _example_text(source: bytes | None) -> dict[str, str]:
    return {owner: "\n".join(each.normalized for each in found) for owner, found in doctests.examples(source).items()}


def _code_text(source: bytes) -> bytes:
    bare = _with_examples(edited(source, _removals(source)), None)
    return b"\n".join(line for line in bare.splitlines() if line.strip())


def _removals(source: bytes) -> Iterator[Edit]:
    return ((*item.span, "") for item in _test_items(source))


def _insertions(code: bytes, tests: bytes) -> Iterator[Edit]:
    """Puts each test item at the end of the module or impl that it was in."""
    ends = {
        _place((*item.around, item)): item.body.end_byte - 1
        for item in items(code)
        if item.body and not item.is_for_tests
    }
    ends[()] = len(code)
    for item in _test_items(tests):
        text, around = tests[slice(*item.span)].decode(errors="replace"), item.around
        while _place(around) not in ends and around[-1].node.type == "mod_item":
            text, around = f"#[cfg(test)]\nmod {around[-1].name} {{\n{text}\n}}", around[:-1]
        if (end := ends.get(_place(around))) is not None:
            yield end, end, f"\n{text}\n"


def _place(around: tuple[Item, ...]) -> tuple[str, ...]:
    return tuple(f"{each.node.type} {field(each.node, 'trait')} {each.name}" for each in around)


def _with_examples(code: bytes, tests: bytes | None) -> bytes:
    """Gives the code the other side's doctests in place of its own, for each item where they differ."""
    ours, theirs = _example_text(code), _example_text(tests)
    differing = {owner for owner in ours | theirs if ours.get(owner) != theirs.get(owner)}
    stale = (each for owner, found in doctests.examples(code).items() if owner in differing for each in found)
    bare = edited(code, ((*line.byte_range, "") for example in stale for line in example.comments))
    added = [doctests.stub(owner, found) for owner, found in doctests.examples(tests).items() if owner in differing]
    return appended(bare, "\n".join(added)) if added else bare
