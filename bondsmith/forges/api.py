"""Speaks to one repo's REST API: paging, waiting and retrying, with the token kept to that server."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import anyio
import httpx
from pydantic import TypeAdapter, ValidationError

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.forges.failures import Busy, failure, unreachable
from bondsmith.forges.sites import server_of
from bondsmith.forges.tokens import Token
from bondsmith.hosts.port import OnWait

PAUSES = (0.5, 1, 2, 4, 8, 16)  # seconds, between the tries of one request
MAX_WAIT_SECONDS = 3700  # GitHub's rate limit starts anew each hour
MAX_REQUEST_SECONDS = 300
MAX_REPLY_BYTES = 32 * 2**20
MAX_ENTRIES = 10_000
MAX_REDIRECTS = 5
T = TypeVar("T")
Query = Mapping[str, str | int]


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@dataclass(frozen=True)
class Reply:
    url: httpx.URL
    headers: httpx.Headers
    body: bytes
    next_page: str | None

    def read(self, shape: type[T]) -> T:
        try:
            parsed: T = _adapter(shape).validate_json(self.body)  # type: ignore[arg-type]
        except ValidationError:
            fix = "check the forge's type, url and api_url in the home's config.toml"
            raise EnvironmentFailed("the reply is not that of this kind of forge", where=self.url, fix=fix) from None
        return parsed


@dataclass(frozen=True)
class Api:
    client: httpx.AsyncClient
    root: str  # .../repos/OWNER/REPO
    token: Token
    on_wait: OnWait

    async def get(self, shape: type[T], path: str) -> T:
        return (await self.call("GET", path)).read(shape)

    async def call(self, method: str, path: str, body: object = None) -> Reply:
        """For a request that does no harm when it arrives twice."""
        return await self.retrying(partial(self.send, method, path, body))

    async def send(self, method: str, path: str, body: object = None) -> Reply:
        """One try."""
        return await self._follow(method, httpx.URL(self.root + path), body)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """An attempt that changes something must first look whether an earlier one took effect."""
        for pause in (*PAUSES, None):
            try:
                return await attempt()
            except Busy as busy:
                if pause is None or (busy.seconds or 0) > MAX_WAIT_SECONDS:
                    raise EnvironmentFailed(busy.what, where=busy.where, fix=busy.fix) from None
                await self._wait(max(pause, busy.seconds or 0), busy.what)
        raise AssertionError("the last try returns or raises")

    async def pages(self, read: Callable[[Reply], list[T]], path: str, query: Query, first: int = 0) -> list[T]:
        """Every entry of a list; with `first`, only enough pages to hold so many."""
        entries: list[T] = []
        url: httpx.URL | None = httpx.URL(self.root + path, params=dict(query))
        while url and not 0 < first <= len(entries):
            reply = await self.retrying(partial(self._follow, "GET", url, None))
            entries += (page := read(reply))
            if len(entries) > MAX_ENTRIES:
                raise EnvironmentFailed(f"has over {MAX_ENTRIES} entries", where=url, fix="close or delete some")
            url = _next_page(reply, len(entries)) if page else None
        return entries

    async def download(self, path: str) -> bytes:
        """A file that the forge may keep on another server, which is then asked without the token."""
        return (await self.retrying(partial(self._follow, "GET", httpx.URL(self.root + path), None, True))).body

    async def _wait(self, seconds: float, reason: str) -> None:
        self.on_wait(f"the forge, for {seconds:.0f} s: {reason}")
        try:
            await anyio.sleep(seconds)
        finally:
            self.on_wait("")

    async def _follow(self, method: str, url: httpx.URL, body: object, anywhere: bool = False) -> Reply:
        where = f"{method} {url.copy_with(query=None)}"  # a later address can hold a signature
        for _ in range(MAX_REDIRECTS):
            at_home = server_of(str(url)) == server_of(self.root)
            if not at_home and not anywhere:
                fix = "if the forge has moved, change its url in the home's config.toml"
                raise EnvironmentFailed(f"leads to another server, {url.netloc.decode()}", where=where, fix=fix)
            headers = {"Authorization": f"Bearer {self.token.secret}"} if at_home and self.token.secret else {}
            response, content = await self._exchange(self.client.build_request(method, url, json=body, headers=headers))
            if response.is_success:
                return Reply(url, response.headers, content, response.links.get("next", {}).get("url"))
            if not response.next_request:
                raise failure(response.status_code, response.headers, content, where, self.token)
            url = response.next_request.url
        raise EnvironmentFailed("is redirected in a circle", where=where, fix="check the forge's url")

    async def _exchange(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        server = request.url.netloc.decode()
        try:
            with anyio.fail_after(MAX_REQUEST_SECONDS):
                response = await self.client.send(request, stream=True)
                return response, await _bounded(response, server)
        except (httpx.HTTPError, TimeoutError) as error:
            raise unreachable(error, server, self.token) from None


async def _bounded(response: httpx.Response, server: str) -> bytes:
    content = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise EnvironmentFailed(f"sent over {MAX_REPLY_BYTES >> 20} MiB", where=server, fix="check its url")
    finally:
        await response.aclose()
    return bytes(content)


def _next_page(reply: Reply, seen: int) -> httpx.URL | None:
    """Only a link's query is taken, since a forge behind a proxy may not know its own address."""
    if reply.next_page:
        return reply.url.copy_with(query=httpx.URL(reply.next_page).query)
    total = reply.headers.get("x-total-count", "")  # some of Gitea's lists have this, and no link
    if total.isdecimal() and seen < int(total):
        return reply.url.copy_set_param("page", int(reply.url.params.get("page", 1)) + 1)
    return None
