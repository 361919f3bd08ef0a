"""Lets in only the user who started the server, and only to read."""

import hmac
import re
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bondsmith.base.event_loop import in_thread
from bondsmith.ui.peers import owner_of

# Any port, for a tunnel. Another name may be one that a web page has pointed at this machine.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    port: int

    @property
    def _cookie_name(self) -> str:
        """Browsers share cookies among ports, and two homes may be served at once."""
        return f"bondsmith-{self.port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match scope["type"]:
            case "http":
                await self._answer(scope, receive, send)
            case "lifespan":
                await self.app(scope, receive, send)
            case _:
                await send({"type": "websocket.close"})

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        uses_cookie = "token" in request.query_params or self._cookie_name in request.cookies
        cookie = await self._cookie_for(request) if uses_cookie else None
        refusal = self._refusal(request, cookie)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not refusal and "token" in request.query_params:
                    headers.append("Set-Cookie", f"{self._cookie_name}={cookie}; HttpOnly; SameSite=Strict; Path=/")
            await send(message)

        await (refusal or self.app)(scope, receive, send_guarded)

    async def _cookie_for(self, request: Request) -> str:
        """A browser sends the cookie to other ports too, so it is not the token, and serves one account alone."""
        owner = await in_thread(owner_of, request.client.port, self.port) if request.client else ""
        return hmac.new(self.token.encode(), owner.encode(), "sha256").hexdigest()

    def _refusal(self, request: Request, cookie: str | None) -> Response | None:
        if not _LOOPBACK.fullmatch(request.headers.get("host", "")):
            return PlainTextResponse("The dashboard answers only as 127.0.0.1 or localhost.\n", 403)
        if not self._is_let_in(request, cookie):
            text = "The token is missing or wrong. Open the URL that `bondsmith ui` printed.\n"
            return PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})
        if request.method != "GET":
            return PlainTextResponse("The dashboard only reads.\n", 405, {"Allow": "GET"})
        return None

    def _is_let_in(self, request: Request, cookie: str | None) -> bool:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        bearer = credentials.strip() if scheme.lower() == "bearer" else ""
        if token := request.query_params.get("token") or bearer:
            return _same(token, self.token)
        cookies = request.cookies
        has_own = cookie is not None and _same(cookies.get(self._cookie_name, ""), cookie)
        return has_own or _same(cookies.get("token", ""), self.token)


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())
