"""Which files keep their new form in the run of the old tests, because the user has allowed them."""

from collections import defaultdict

from bondsmith.evidence.runners.paths import matches
from bondsmith.evidence.square.split import Split
from bondsmith.proof.naming import Function, Named, within
from bondsmith.proof.passing import unloaded
from bondsmith.proof.runs import CanaryRun


def allowed_data(split: Split, allowed: Named) -> frozenset[str]:
    """Expected output and other data. Source and config stay old: they could bend the tests that are not allowed."""
    config = tuple(pattern for runner in split.suite.runners.values() for pattern in runner.config_paths)
    return frozenset(
        path
        for path in split.test_files
        if allowed.file(path) and not split.suite.readers(path) and not matches(config, path)
    )


def allowed_unloadable(split: Split, gate: str, run: CanaryRun, allowed: Named) -> frozenset[str]:
    """An allowed test that no longer imports or compiles, or that ends the run, would take the others with it."""
    cut_short = run.hosts and not run.canary
    broken = [""] if cut_short else [test.file for test in unloaded(run.result.tests)]
    changed = [path for path in (*split.test_files, *split.mixed_files) if any(within(path, each) for each in broken)]
    return frozenset(path for path in changed if allowed.file(path) or _only_allowed_edits(split, gate, path, allowed))


def _only_allowed_edits(split: Split, gate: str, path: str, allowed: Named) -> bool:
    forms: dict[Function, list[tuple[str, str]]] = defaultdict(list)
    for each in split.suite.written(gate, path, split.new):
        forms[each.function].append((each.head, each.body))
    old = split.suite.written(gate, path, split.old)
    edited = [each.function for each in old if (each.head, each.body) not in forms[each.function][-1:]]
    return bool(edited) and all(map(allowed.function, edited))
