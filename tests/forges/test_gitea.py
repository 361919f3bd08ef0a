"""Where a real Gitea differs from GitHub."""

import re

import pytest

from bondsmith.forges.connection import check_forges
from bondsmith.forges.port import Refused
from tests.support.gitea import eventually
from tests.support.shipping import Shipping

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_a_pull_request_s_life(gitea, tmp_path):
    feature = Shipping(tmp_path, gitea)
    await feature.add(gitea.repo(tmp_path / "shop", {"cart.py": "one\n"}, private=True))
    head = await feature.change("shop", {"cart.py": "two\n"})
    [report] = await check_forges(feature.settings, feature.env, None)
    assert report.found == "the token from $GITEA_TOKEN is that of dev"

    await feature.run("ship")
    feature.documents.remove("pull-requests.json")
    await feature.run("ship")
    assert len(gitea.api("GET", "shop", "/pulls?state=all")) == 1

    for number in range(7):  # more than a page of each
        gitea.api(
            "POST", "shop", f"/statuses/{head}", {"context": f"c{number}", "state": "success" if number else "failure"}
        )
        gitea.api("POST", "shop", "/pulls/1/reviews", {"event": "COMMENT", "body": f"Note {number}"}, by="reviewer")
    gitea.api("POST", "shop", "/pulls/1/reviews", {"event": "PENDING", "body": "A draft"}, by="reviewer")
    await feature.run("read_feedback")
    assert feature.said[-1] == "8 new items of feedback"
    assert (await feature.judge("ci_passed")).found == "c0 failed"
    gitea.api("POST", "shop", f"/statuses/{head}", {"context": "c0", "state": "success"})

    gitea.api("PATCH", "shop", "", {"has_pull_requests": True, "default_merge_style": "squash"})
    gitea.api("POST", "shop", "/branch_protections", {"rule_name": "main", "required_approvals": 1})
    eventually(lambda: gitea.api("GET", "shop", "/pulls/1")["mergeable"])
    with pytest.raises(Refused, match=r"(?s)enough approvals.*fix: if main is protected"):
        await feature.run("merge")
    gitea.api("POST", "shop", "/pulls/1/reviews", {"event": "APPROVED"}, by="reviewer")
    [branch] = await feature.context.changed_branches()
    async with branch.remote.forge() as forge:
        with pytest.raises(Refused, match="head out of date"):
            await forge.merge(await branch.pull(), feature.commits["shop"].fork)
    await feature.run("merge")
    assert await feature.holds("merged") == [True]
    assert len(gitea.api("GET", "shop", "/git/commits/main")["parents"]) == 1

    later = await feature.change("shop", {"more.py": "more\n"})
    await branch.remote.push(later, "bondsmith/cart")
    assert await feature.holds("merged") == [False]


async def test_a_comment_from_outside_a_public_repo_reaches_no_worker(gitea, tmp_path):
    feature = Shipping(tmp_path, gitea)
    await feature.add(gitea.repo(tmp_path / "shop", {"cart.py": "one\n"}))
    await feature.change("shop", {"cart.py": "two\n"})
    await feature.run("ship")
    for author in ("dev", "reviewer", "outsider"):
        gitea.api("POST", "shop", "/issues/1/comments", {"body": f"Said by {author}"}, by=author)
    await feature.run("read_feedback")
    assert re.findall(r"Said by (\w+)", feature.document("feedback.md")) == ["dev", "reviewer"]
