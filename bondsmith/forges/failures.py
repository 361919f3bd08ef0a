"""What a forge's unhappy reply means: wait, try again, or tell the user."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from bondsmith.base.errors import EnvironmentFailed
from bondsmith.forges.port import Refused
from bondsmith.forges.tokens import Token

MAX_MESSAGE_LENGTH = 500
UNSTATED_LIMIT_SECONDS = 60  # what GitHub asks for, when it names no time


class Busy(EnvironmentFailed):
    """A failure that may pass. Whether the request took effect is unknown."""

    def __init__(self, what: str, *, where: object, fix: str = "", seconds: float | None = None) -> None:
        super().__init__(what, where=where, fix=fix or "check the address and the network, or try again later")
        self.seconds = seconds  # where the forge says how long to wait


class Rejected(Refused):
    """A request that the forge understood, and will not carry out."""

    def __init__(self, status: int, message: str, *, where: object, fix: str) -> None:
        super().__init__(f"the forge answered {status}: {message}", where=where, fix=fix)
        self.status, self.message = status, message


def failure(status: int, headers: Mapping[str, str], body: bytes, where: str, token: Token) -> Exception:
    message = " ".join(token.hidden_in(_message(body)).split())[:MAX_MESSAGE_LENGTH] or "no reason given"
    said = f"{status}: {message}"
    if status in (401, 403, 404) and not token.secret:
        return EnvironmentFailed(f"there is no token, and the forge answered {said}", where=where, fix=token.fix)
    if (seconds := _rate_limit(status, headers, message)) is not None:
        return Busy("the rate limit is used up", where=where, fix=f"try again in {seconds:.0f} s", seconds=seconds)
    if status >= 500 or status == 408:
        return Busy(f"the forge answered {said}", where=where, seconds=_retry_after(headers))
    if status == 401:
        what = f"the token from {token.source} has expired or is wrong ({said})"
        return EnvironmentFailed(what, where=where, fix=token.fix)
    if status == 403:
        fix = "let the token write this repo's contents, issues, pull requests and statuses, and read its checks"
        return EnvironmentFailed(f"the token from {token.source} may not do this ({said})", where=where, fix=fix)
    unseen = f"check that it exists, and that the token from {token.source} may see it"
    return Rejected(status, message, where=where, fix=unseen if status in (404, 410) else "mend that on the forge")


def unreachable(error: BaseException, server: str, token: Token) -> EnvironmentFailed:
    """The libraries wrap the cause in errors that have no text."""
    while not str(error) and (cause := error.__cause__ or error.__context__):
        error = cause
    said = str(error) if isinstance(error, Exception) else ""  # a time limit works by cancelling
    what = f"cannot be reached: {token.hidden_in(said) or 'it did not answer'}"
    if "CERTIFICATE_VERIFY_FAILED" in what:
        return EnvironmentFailed(what, where=server, fix="name its authority in the forge's ca_file")
    return Busy(what, where=server)


def _message(body: bytes) -> str:
    try:
        reply = json.loads(body)
        details = [each.get("message") if isinstance(each, dict) else each for each in reply.get("errors") or ()]
        return ": ".join(str(part) for part in (reply.get("message"), *details) if part)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return ""  # a proxy's page of HTML says nothing that the status does not


def _rate_limit(status: int, headers: Mapping[str, str], message: str) -> float | None:
    if status not in (403, 429):
        return None
    if (seconds := _retry_after(headers)) is not None:
        return seconds
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return _until(float(reset), headers)
    return UNSTATED_LIMIT_SECONDS if status == 429 or "rate limit" in message.lower() else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if (value := headers.get("retry-after", "")).isdecimal():
        return float(value)
    return _until(moment, headers) if (moment := _moment(value)) else None


def _until(moment: float, headers: Mapping[str, str]) -> float:
    """By the forge's clock, which ours may be far from."""
    return max(moment - (_moment(headers.get("date", "")) or time.time()), 0) + 1


def _moment(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(date).timestamp()
    return None
