import pytest

from tests.support.forked import fork
from tests.support.runs import COMMIT, WORK, init, make_flow, make_repos

pytestmark = pytest.mark.slow


def test_twenty_features_made_at_once_on_one_repo_all_start(user):
    user.worker(COMMIT)
    flow, (repo,) = make_flow(user.folder / "flow", [WORK]), make_repos(user.folder, 1)
    names = [f"f{number}" for number in range(20)]
    makers = [fork(user, init(name, flow, [f"file://{repo}"]), ("go", name)) for name in names]
    for maker in makers:
        maker.join()
    assert [maker.exitcode for maker in makers] == [0] * 20
    features = user.json("status")
    assert {each["name"]: each["state"] for each in features} == dict.fromkeys(names, "done")
    assert len({each["repos"][0]["head"] for each in features}) == 20
    assert len({each["repos"][0]["git"] for each in features}) == 1
