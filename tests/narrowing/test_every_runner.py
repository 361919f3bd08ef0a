"""Narrowed and full runs give the same verdict on the main kinds of change, on every runner."""

import pytest

from tests.narrowing.both_ways import LONG, Case, play_both_ways
from tests.runners.changes import CHANGES, Shop
from tests.runners.running import require
from tests.runners.shops import TEMPLATES

UNTOUCHED = {"apples": 12, "bread": 12, "stock": 2}  # modules, and how many tests each has
AT_THE_PRICE_OF_ONE = {"adds-a-function", "fixes-a-bug", "adds-a-module", "renames-a-test", "changes-an-allowed-test"}
ALWAYS = {("unittest", "changes-an-allowed-test")}
CASES = [
    (name, kind)
    for name, template in TEMPLATES.items()
    for kind in CHANGES
    if CHANGES[kind].fits(template) and (LONG or (name, kind) in ALWAYS)
]


def with_untouched_modules(shop):
    template, files = shop.template, dict(shop.files)
    for module, count in UNTOUCHED.items():
        other = Shop(template, module)
        code, tests = other.text(template.new_code), other.text(template.new_tests)
        files[code] = other.text(template.package + template.function, name="triple", value="amount * 3")
        written = (
            other.test(f"triples_{module}_{'x' * number}", "triple", number, 3 * number) for number in range(count)
        )
        files[tests] = files.get(tests, "") + other.text(template.header) + "".join(written)
        if template.declares:
            files[template.declares[0]] = other.text(template.declares[1]) + files[template.declares[0]]
    return files


@pytest.mark.slow
@pytest.mark.parametrize("name, kind", CASES)
def test_the_verdict_is_the_same(name, kind, tmp_path):
    require(name.removesuffix("-inline"))
    change, before, after = CHANGES[kind], Shop(TEMPLATES[name]).start(), Shop(TEMPLATES[name]).start()
    for edit in change.edits:
        edit(after)
    files, changed = with_untouched_modules(before), with_untouched_modules(after)
    old = {"pytest": "test_ships", "unittest": "test_ships", "go": "Test_ships"}.get(name, "ships")
    case = Case(
        [lambda _: dict.fromkeys(files) | changed],
        change.held_by,
        kind="refactor" if "--kind=refactor" in change.flags else None,
        allowed=(old,) if "--allow=OLD" in change.flags else (),
        whole_runs=1 if kind in AT_THE_PRICE_OF_ONE else None,
    )

    play_both_ways(case, files, tmp_path)
