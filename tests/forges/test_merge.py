"""`await_ci` and `merge`, against the fake GitHub."""

from types import SimpleNamespace

import pytest
import trio
import trio.testing

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.facts.forges import CiResult
from bondsmith.features.actions.await_ci import wait
from bondsmith.features.actions.context import OtherBase
from bondsmith.forges.port import Refused
from tests.support.repos import commit, git

pytestmark = pytest.mark.anyio


def push_from_the_checkout(github, checkout, branch, files):
    github.git(checkout, "pull", "-q", "origin", branch)
    commit(checkout, files)
    github.git(checkout, "push", "-q", "origin", f"HEAD:{branch}")


@pytest.mark.parametrize(
    ("settings", "barred", "method"),
    [
        ({}, (), "merge"),
        ({"allow_merge_commit": False, "allow_squash_merge": False}, (), "rebase"),
        ({}, ("merge",), "squash"),
    ],
)
async def test_it_merges_once_by_the_repo_s_method(feature, shop, github, settings, barred, method):
    shop.settings, shop.barred_methods, github.lose_reply_to = settings, barred, {("PUT", "/merge")}
    for action in ("await_ci", "merge"):
        await feature.run(action)
    git(shop.folder, "branch", "-D", "bondsmith/cart")
    await feature.run("merge")
    assert shop.merges == [method] and git(shop.folder, "show", "main:cart.py") == "two"
    assert await feature.holds("merged", "pushed", "pull_request_open") == [True] * 3


async def test_repos_are_merged_in_the_graph_s_order_and_none_if_one_s_base_has_moved(feature, shop, github, tmp_path):
    await feature.add(github.repo(tmp_path / "api", {"a": "1\n"}))
    await feature.change("api", {"a": "2\n"})
    await feature.change("shop", {"b": "1\n"}, needs=("t2",))
    await feature.run("ship")
    push_from_the_checkout(github, tmp_path / "shop", "main", {"cart.py": "theirs\n"})
    with pytest.raises(OtherBase, match="main of shop has moved") as moved:
        await feature.run("merge")
    assert (github.repos["api"].merges, moved.value.tip) == ([], shop.tip("main"))
    await feature.change("shop", {}, parents=[feature.commits["shop"].head, moved.value.tip])
    await feature.run("merge")
    assert [path for method, path in github.calls if method == "PUT"] == ["api/pulls/1/merge", "shop/pulls/1/merge"]


async def test_a_library_is_merged_first_and_both_descriptions_say_what_to_release(feature, shop, github, tmp_path):
    await feature.add(github.repo(tmp_path / "api", {"a": "1\n"}))
    feature.repos["shop"] = feature.repos["shop"].but(depends={"api": "code"})
    head = await feature.change("api", {"a": "2\n"}, needs=("t1",))
    await feature.run("ship")
    [consumer], [library] = shop.pulls(), github.repos["api"].pulls()
    assert f"Release api first, and require that release here: this was proven with it at {head}." in consumer["body"]
    assert "Release this before shop" in library["body"]
    await feature.run("merge")
    assert [path for method, path in github.calls if method == "PUT"] == ["api/pulls/1/merge", "shop/pulls/1/merge"]


async def test_only_the_proven_commit_is_merged(feature, shop, github, tmp_path):
    await feature.run("ship")
    [branch] = await feature.context.changed_branches()
    as_it_was = await branch.pull()
    push_from_the_checkout(github, tmp_path / "shop", "bondsmith/cart", {"late.py": "unproven\n"})
    with pytest.raises(Refused, match="has commits that cart lacks"):
        await feature.run("merge")
    async with branch.remote.forge() as forge:
        with pytest.raises(Refused, match="Head branch was modified"):
            await forge.merge(as_it_was, branch.head)
    assert shop.merges == []
    shop.merge(1, shop.tip("bondsmith/cart"), "squash")  # a person may merge it, with what they added
    assert await feature.holds("merged") == [True]


async def test_syncing_a_repo_that_was_squashed_opens_no_empty_pull_request(feature, shop):
    shop.settings = {"allow_merge_commit": False}
    for action in ("ship", "merge"):
        await feature.run(action)
    [branch] = await feature.context.changed_branches()
    await feature.change("shop", {}, parents=[branch.head, await branch.remote.fetch(shop.tip("main"))])
    await feature.run("ship")
    assert len(shop.pulls()) == 1 and await feature.holds("merged") == [True]


async def test_a_protected_base_gives_the_cause_and_the_fix(feature, shop):
    await feature.run("ship")
    shop.protection = "At least 1 approving review is required."
    with pytest.raises(Refused, match=r"(?s)1 approving review is required.*fix: if main is protected"):
        await feature.run("merge")
    assert await feature.holds("pull_request_open", "merged") == [True, False]


async def test_ci_is_every_status_and_check_run_on_every_page(feature, shop):
    await feature.run("ship")
    head = feature.commits["shop"].head
    assert (await feature.judge("ci_passed")).found == "no CI reported"
    for number, conclusion in enumerate(["success", "skipped", "neutral", "success"]):
        shop.set_status(head, f"status {number}", "success")
        shop.add_check(head, f"check {number}", conclusion)
    shop.check_runs[head].append(shop.check_runs[head][0] | {"id": 1, "conclusion": "cancelled"})
    assert (await feature.judge("ci_passed")).found == "8 passed"
    shop.set_status(head, "deploy", "error")
    shop.add_check(head, "slow", None)
    shop.add_check(head, "tests", "timed_out")
    verdict = await feature.judge("ci_passed")
    assert (verdict.holds, verdict.found) == (False, "deploy failed, slow pending, tests failed")
    with pytest.raises(Refused, match="its CI has not passed: deploy failed"):
        await feature.run("merge")


async def test_a_request_for_changes_stands_until_an_approval_or_a_new_commit(feature, shop):
    await feature.run("ship")
    for state, holds in [
        ("CHANGES_REQUESTED", False),
        ("COMMENTED", False),
        ("APPROVED", True),
        ("CHANGES_REQUESTED", False),
    ]:
        shop.add_review(1, state)
        assert await feature.holds("no_changes_requested") == [holds], state
    await feature.change("shop", {"cart.py": "three\n"})
    assert await feature.holds("no_changes_requested") == [True]


def seconds_waited(timeline, start):
    """`timeline` gives the states of CI from each moment on."""

    async def ci(commit):
        states = [states for moment, states in timeline.items() if moment <= trio.current_time()][-1]
        return [CiResult(id="", name="build", state=state) for state in states]

    async def main():
        await wait(SimpleNamespace(ci=ci), SimpleNamespace(repo="shop", head=""), print, start, 600)
        return trio.current_time()

    return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


@pytest.mark.parametrize(
    ("timeline", "start", "until"),
    [
        ({0: []}, 0, 0),
        ({0: []}, 90, 90),
        ({0: [], 20: ["pending"], 300: ["passed"]}, 90, 300),
        ({0: ["pending", "pending"], 100: ["failed", "pending"]}, 0, 100),
    ],
)
def test_ci_is_waited_for(timeline, start, until):
    assert until <= seconds_waited(timeline, start) <= until + (30 if until else 0)


def test_ci_that_never_ends_interrupts():
    with pytest.raises(EnvironmentFailed, match="still running after 600 s: build"):
        seconds_waited({0: ["pending"]}, 0)
