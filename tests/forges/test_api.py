"""The transport, on a virtual clock."""

import httpx
import pytest
import trio
import trio.testing

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.forges.api import Api
from bondsmith.forges.port import Refused
from bondsmith.forges.tokens import Token

ROOT = "https://forge.test/repos/acme/shop"
TOKEN = Token("s3cret-token", "$GITEA_TOKEN", "put a valid token in GITEA_TOKEN")
DATE, EPOCH = "Thu, 01 Jan 2026 00:00:00 GMT", 1767225600


class Script:
    """Answers with the given replies in turn, and then with the last one."""

    def __init__(self, *replies, token=TOKEN):
        self.replies, self.token, self.requests, self.waits = list(replies), token, [], []

    def answer(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return httpx.Response(reply.status_code, headers=reply.headers, content=reply.content)

    def run(self, use=lambda api: api.get(list[int], "/things")):
        async def main():
            async with httpx.AsyncClient(transport=httpx.MockTransport(self.answer), trust_env=False) as client:
                try:
                    return await use(Api(client, ROOT, self.token, self.waits.append))
                finally:
                    self.seconds = trio.current_time()

        return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


def ok(*values, **headers):
    return httpx.Response(
        200, json=list(values), headers={key.replace("_", "-"): each for key, each in headers.items()}
    )


def no(status, message="no", headers=None):
    return httpx.Response(status, json={"message": message}, headers=headers)


def listing(api):
    return api.pages(lambda reply: reply.read(list[int]), "/things", {"limit": 2})


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (no(429, headers={"Retry-After": "7"}), 7),
        (no(503, headers={"Retry-After": "Thu, 01 Jan 2026 00:00:20 GMT", "Date": DATE}), 21),
        (no(403, headers={"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(EPOCH + 1800), "Date": DATE}), 1801),
        (no(403, "You have exceeded a secondary rate limit"), 60),
        (no(502), 0.5),
        (httpx.ReadError("reset"), 0.5),
    ],
)
def test_it_waits_as_long_as_it_is_told_and_says_so(reply, seconds):
    script = Script(reply, ok(1))
    assert (script.run(), script.seconds) == ([1], seconds)
    assert script.waits[0].startswith("the forge, for") and script.waits[1:] == [""]


def test_an_outage_is_given_up_on():
    script = Script(no(500, "down"))
    with pytest.raises(EnvironmentFailed, match="500: down"):
        script.run()
    assert (len(script.requests), script.seconds) == (7, 31.5)


def test_a_wait_of_hours_is_not_begun():
    script = Script(no(429, headers={"Retry-After": "86400"}))
    with pytest.raises(EnvironmentFailed, match="try again in 86400 s"):
        script.run()
    assert script.seconds == 0


@pytest.mark.parametrize(
    ("status", "error", "text"),
    [
        (401, EnvironmentFailed, r"(?s)\$GITEA_TOKEN has expired.*fix: put a valid token"),
        (403, EnvironmentFailed, "may not do this"),
        (404, Refused, "check that it exists"),
        (422, Refused, "answered 422"),
    ],
)
def test_a_refusal_is_not_retried_and_never_shows_the_token(status, error, text):
    script = Script(no(status, f"what is {TOKEN.secret}?"))
    with pytest.raises(error, match=text) as caught:
        script.run()
    assert len(script.requests) == 1 and TOKEN.secret not in str(caught.value)


def test_a_private_repo_with_no_token_asks_for_one():
    script = Script(no(404), token=Token("", "", "put a token in GH_TOKEN"))
    with pytest.raises(EnvironmentFailed, match=r"(?s)there is no token.*GH_TOKEN"):
        script.run()
    assert "authorization" not in script.requests[0].headers


def test_a_page_of_something_else_names_the_setting_to_check():
    with pytest.raises(EnvironmentFailed, match="type, url and api_url"):
        Script(httpx.Response(200, text="<html>Sign in</html>")).run()


def test_a_link_to_the_next_page_cannot_lead_to_another_server():
    script = Script(ok(1, 2, link='<https://elsewhere.test/x?limit=2&page=2>; rel="next"'), ok(3))
    assert script.run(listing) == [1, 2, 3]
    assert str(script.requests[1].url) == f"{ROOT}/things?limit=2&page=2"


def test_a_list_with_only_a_count_is_paged_until_it_is_empty():
    script = Script(ok(1, 2, x_total_count="9"), ok(3, x_total_count="9"), ok(x_total_count="9"))
    assert script.run(listing) == [1, 2, 3]
    assert [request.url.params.get("page") for request in script.requests] == [None, "2", "3"]


def test_an_endless_list_is_refused():
    with pytest.raises(EnvironmentFailed, match="over 10000 entries"):
        Script(ok(*range(4000), link=f'<{ROOT}?page=2>; rel="next"')).run(listing)


def test_an_endless_reply_is_refused(monkeypatch):
    monkeypatch.setattr("bondsmith.forges.api.MAX_REPLY_BYTES", 2**20)
    with pytest.raises(EnvironmentFailed, match="sent over 1 MiB"):
        Script(httpx.Response(200, content=b" " * 2**21)).run()


def test_a_renamed_repo_is_followed_with_the_same_request():
    script = Script(no(301, headers={"Location": "/repositories/7/things"}), ok())
    script.run(lambda api: api.call("POST", "/things", {"a": 1}))
    first, second = script.requests
    assert (second.method, second.url.path, second.content) == ("POST", "/repositories/7/things", first.content)
    assert second.headers["authorization"] == f"Bearer {TOKEN.secret}"


@pytest.mark.parametrize("place", ["https://elsewhere.test/", "http://forge.test/", "https://forge.test:444/"])
def test_the_token_follows_no_redirect_to_another_server(place):
    script = Script(no(302, headers={"Location": place}), ok(1))
    with pytest.raises(EnvironmentFailed, match="leads to another server"):
        script.run()
    assert len(script.requests) == 1
    script = Script(no(302, headers={"Location": place}), ok(1))
    assert script.run(lambda api: api.download("/log")) == b"[1]"
    assert "authorization" not in script.requests[1].headers
