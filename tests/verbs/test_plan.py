import json

import pytest

from bondsmith.facts.needs import RepoPaths
from tests.support.reviews import answered, scope_of, verdict_on

SCOPE = scope_of(repos=("shop", "web"), task=None)
FILES = {
    RepoPaths("shop", "b" * 40): ("Makefile", ".gitignore", "src/shop/cart.py", "docs/two words.md", "src/café.py"),
    RepoPaths("web", "b" * 40): ("app/[id]/page.js", "README.md"),
}
SPEC = "# Totals\n## Acceptance criteria\n1. Sums.\n2. Rounds.\n"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See `src/shop/cart.py`.", "1 file"),
        ("See shop/src/shop/cart.py:12, `./Makefile`, `cart.py::total` and **README.md**.", "4 files"),
        ("[the cart](src/shop/cart.py#L3), `docs/two words.md`, `src/café.py`, `app/[id]/page.js`", "4 files"),
        (
            "`Makefile` runs `cart.total()`, `pytest tests/test_x.py`, `*.py`, `.py` and `text/html` in Node.js",
            "1 file",
        ),
        ("`Makefile`, https://example.com/a/b.js, `/etc/x.py`, `src/shop/`, and/or 1.5/2.5", "1 file"),
        ("`Makefile`, then `src/shop/tax.py` (new) and src/shop/vat.py (new)", "1 file"),
        ("`Makefile`\n```\n# src/example.py\n```", "1 file"),
        ("`Makefile` and `src/shop/tax.py:3`", "src/shop/tax.py does not exist"),
        ("`Makefile` and src/shop/tax.py.", "src/shop/tax.py does not exist"),
        ("`Makefile` and `tax.py`", "tax.py does not exist"),
        ("`Makefile` and `src/rates.yaml`", "src/rates.yaml does not exist"),
        ("`Makefile` and `web/src/shop/cart.py`", "web/src/shop/cart.py does not exist"),
        ("`Makefile` and `art.py`", "art.py does not exist"),
        ("I looked at everything.", "it cites no file: give each path in backticks"),
    ],
)
def test_cited_files_exist(text, found):
    verdict = verdict_on("cited_files_exist: notes.md", {"notes.md": text}, SCOPE, FILES)
    assert (verdict.holds, verdict.found) == (found[0].isdigit(), found)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (SPEC, "2 numbered"),
        (SPEC + "## Assumptions\n1. None.\n", "2 numbered"),
        (SPEC + "   1. Half up.\n### Errors\n3) Refuses.\n", "3 numbered"),
        (SPEC + "```\n1. Printed.\n```\n2.5 is no item\n", "2 numbered"),
        ("**Acceptance Criteria:**\n- **AC-1** Sums.\n- AC2: Rounds.\n", "2 numbered"),
        (SPEC + "2. Again.\n", "the number 2 is used 2 times"),
        ("## Acceptance criteria\n- Sums.\n", "no numbered list"),
        ("## Acceptance criteria\n1.\n", "no numbered list"),
        ("## Steps\n1. Sums.\n", "no numbered list"),
    ],
)
def test_numbered_criteria(text, found):
    verdict = verdict_on("numbered_criteria: spec.md", {"spec.md": text}, SCOPE)
    assert (verdict.holds, verdict.found[: len(found)]) == (found[0].isdigit(), found)


def plan(*tasks):
    graph = [{"id": f"t{n}", "goal": "Do it.", "repo": "shop", **task} for n, task in enumerate(tasks, 1)]
    return {"tasks.json": json.dumps({"tasks": graph}), "spec.md": SPEC}


@pytest.mark.parametrize(
    ("documents", "holds", "found"),
    [
        (plan({}, {"needs": ["t1"], "repo": "web"}), True, "2 Tasks"),
        (plan(), False, "0 Tasks"),
        (plan({"needs": ["t2"]}, {"needs": ["t1"]}), False, "a cycle"),
        (plan({"repo": "shpo"}), False, "no repo 'shpo'"),
    ],
)
def test_valid_tasks(documents, holds, found):
    verdict = verdict_on("valid_tasks: tasks.json", documents, SCOPE)
    assert (verdict.holds, found in verdict.found) == (holds, True)


@pytest.mark.parametrize(
    ("documents", "holds", "found"),
    [
        (plan({"covers": [1]}, {"covers": ["AC2", "1"]}), True, "all 2 are covered"),
        (plan({"covers": [1]}, {}), False, "no Task covers criterion 2"),
        (plan({"covers": [1, 2, 3]}), False, "t1 covers 3, which is no criterion of spec.md"),
        (plan({}) | {"spec.md": "Nothing."}, False, "spec.md has no numbered acceptance criteria"),
    ],
)
def test_covers_criteria(documents, holds, found):
    verdict = verdict_on("covers_criteria: tasks.json,spec.md", documents, SCOPE)
    assert (verdict.holds, verdict.found) == (holds, found)


def approval(documents, scope=SCOPE):
    return verdict_on("plan_approved: tasks.json", documents, scope)


def test_a_plan_waits_for_each_task_that_weakens_the_proof():
    assert approval(plan({})).holds
    documents = plan({}, {"kind": "refactor"}, {"may_change_tests": ["test_total"]})
    refactor, tests = approval(documents).questions
    assert (refactor.id, tests.summary) == ("tasks/t2", "Task t3 may change test_total")
    half = answered(SCOPE, refactor, "accept")
    assert approval(documents, half).waits
    assert approval(documents, answered(half, tests, "accept")).holds


@pytest.mark.parametrize("answer", ["reject", "edit"])
def test_a_refused_plan_fails_with_the_users_reason(answer):
    documents = plan({"kind": "refactor"})
    verdict = approval(documents, answered(SCOPE, approval(documents).questions[0], answer, "It adds a flag."))
    assert (verdict.holds, verdict.waits) == (False, False)
    assert verdict.found.endswith("It adds a flag.")


@pytest.mark.parametrize("change", [{"may_change_tests": ["tests"]}, {"goal": "More."}, {"kind": "refactor"}])
def test_an_approval_does_not_stretch_to_a_changed_task(change):
    task = {"may_change_tests": ["test_total"]}
    scope = answered(SCOPE, approval(plan(task)).questions[0], "accept")
    assert approval(plan(task | change), scope).waits


def test_a_feature_that_the_user_called_a_refactor_is_not_asked_again():
    assert approval(plan({"kind": "refactor"}), SCOPE.but(kind="refactor")).holds
