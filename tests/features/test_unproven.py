"""Lines that are not proven reach everyone who reads the change, at the place where they then stand."""

import re

import pytest

from bondsmith.git.store import Store
from bondsmith.home.journal import load_evidence
from bondsmith.home.paths import Home
from bondsmith.proof.markdown import proof_markdown
from tests.support.sample_repo import INTEGRATE, PLAIN, REVIEW, SAVE, branch, by_step, init, own_flow, work
from tests.ui.client import dashboard_of

pytestmark = pytest.mark.slow
TODO = "a comment says that work is left"


def test_a_todo_is_shown_at_its_line_after_later_work_has_moved_it(user):
    review = work("review", "valid_report: review.json", read_only=True, writes=["review.json"])
    own_flow(user, work(), {"name": "prove", "post": ["no_shortcuts"]}, work("move"), review, INTEGRATE)
    write, move = "echo 'B = 2  # TODO <b>' >> cart.py", "sed -i '1i Z = 0' cart.py"
    user.worker(by_step(work=f"{write}; {SAVE}", move=f"{move}; {SAVE}", review=REVIEW))
    init(user, files=PLAIN | {"cart.py": "A = 1\n"})
    user.run("implement", "f")
    home, attempts = Home(user.home), user.home / "features/f/attempts/implement/t1"
    assert f"cart.py:3: {TODO}" in next(attempts.glob("review/1/sessions/*/prompt.md")).read_text()
    assert TODO not in next(attempts.glob("move/1/sessions/*/prompt.md")).read_text()

    scope = load_evidence(attempts / "prove/1").scope
    store = Store.of(home, scope.repos["shop"].origin)
    assert f"- `cart.py:3`: {TODO}" in proof_markdown(home, scope, "shop", store, branch(user)["head"])
    assert f"cart.py:3: {TODO}" in user.run("proof", "f", "-o", "proof.json").stdout
    with dashboard_of(home) as dashboard:
        page = dashboard.get("/features/f/steps/implement/t1/prove?view=diff").text
    assert re.search(rf'"added marked">.*B = 2.*\s*<tr class="marked remark" id="unproven-1">.*{TODO}.*&lt;b&gt;', page)
    assert 'href="#unproven-1"' in page and "<b>" not in page
