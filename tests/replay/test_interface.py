"""Whether a Task's own tests are fair to another solution of it."""

import pytest

from bondsmith.config.repo import RepoConfig
from bondsmith.features.replay.interface import why_unfair
from bondsmith.gates.repo_config import tree_of
from bondsmith.gather.split import Split, Suite
from bondsmith.runners.complete import complete
from tests.support.repos import commit, make_repo
from tests.support.stores import fetched

pytestmark = pytest.mark.anyio

CODE, TEST, NEWS = "shelf.py", "tests/test_shelf.py", "CHANGELOG.md"
BOXES = "def boxes():\n    return 2\n"
ASKS = "import shelf\n\ndef test_it():\n    assert shelf.boxes() == 2\n"
SAYS = ASKS + "    assert 'rounded' in run()\n"
GO = {"shelf.go": 'package shelf\nvar boxes = "rounded"\n'}
EXAMPLE = "package shelf\nfunc Example() {\n\tShow(boxes)\n\t// Output:\n\t// rounded\n}\n"


@pytest.mark.parametrize(
    ("change", "is_fair"),
    [
        pytest.param({CODE: BOXES + "rounded = 1\n", TEST: ASKS + "# It is rounded.\n"}, True, id="a test's comment"),
        pytest.param({CODE: BOXES + "rounded = 1\n", TEST: f'"""It is rounded."""\n{ASKS}'}, True, id="its docstring"),
        pytest.param({CODE: BOXES + "# It is rounded.\n", TEST: SAYS}, True, id="a comment in the code"),
        pytest.param({CODE: BOXES, NEWS: "It is rounded.", TEST: SAYS}, True, id="the changelog"),
        pytest.param({CODE: BOXES + "print('rounded')\n", TEST: SAYS}, False, id="a message"),
        pytest.param({CODE: f'"""It is rounded."""\n{BOXES}print(__doc__)\n', TEST: SAYS}, False, id="a printed one"),
        pytest.param({NEWS: "It is rounded.", TEST: SAYS.replace("run()", f"read({NEWS!r})")}, False, id="a read page"),
        pytest.param(GO | {"shelf_test.go": EXAMPLE}, False, id="an example's output"),
    ],
)
async def test_a_word_counts_only_where_a_test_could_depend_on_it(tmp_path, change, is_fair):
    repo = make_repo(tmp_path / "shop", {CODE: "", "shelf.go": "package shelf\n"})
    store, _, base = await fetched(tmp_path / "home", repo)
    commit(repo, change)
    store, _, head = await fetched(tmp_path / "home", repo)
    gates = {runner: {"run": "true", "runner": runner} for runner in ("pytest", "go")}
    split = Split(Suite(complete(RepoConfig(gates=gates), "config", [tree_of(store, head)])), store, base, head, {})
    said = why_unfair(split, ["Add boxes to the shelf."])
    assert said == "" if is_fair else said.endswith("rounded, which the Task does not name"), said
