"""A response that stays open while a feed writes to it."""

from collections.abc import Callable, Coroutine

import anyio
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from bondsmith.ui.stream import feeds


class EventStream(Response):
    """The feed is a function and no generator, so that it is cancelled where it stands when its client leaves."""

    def __init__(self, feed: Callable[[feeds.Send], Coroutine[object, object, None]]) -> None:
        self._feed = feed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(text: str) -> None:
            await send({"type": "http.response.body", "body": text.encode(), "more_body": True})

        headers = [(b"content-type", b"text/event-stream; charset=utf-8")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        async with anyio.create_task_group() as group:
            group.start_soon(self._feed, write)
            while (await receive())["type"] != "http.disconnect":
                pass
            group.cancel_scope.cancel()
