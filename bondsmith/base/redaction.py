"""Keeps keys out of what is stored: those in an environment, and any that have a well-known shape."""

import json
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

REDACTED = b"[redacted]"
MIN_SECRET_LENGTH = 8  # shorter values are too likely to be ordinary words
MAX_WORD_LENGTH = 12
MAX_SHAPED_LENGTH = 4096
_SECRET_WORD = re.compile(r"\w*(KEYS?|TOKEN|SECRETS?|PASSW(OR)?D)|PASS(PHRASE)?|PAT|CREDENTIALS?|AUTH|HEADERS?")
# Parts of a name that hold one of those words and mean something else: English, a key to data, a list of header names.
_NO_SECRET = re.compile(
    r"(?<![^_])((MON|DON|TUR|TURN|HOC|JOC|WHIS|HOT)KEYS?|GIT_CONFIG_KEY"
    r"|(SORT|PARTITION|RANGE|SHARD|ROW|FOREIGN|LOOKUP|CACHE|OBJECT|PROJECT|IDEMPOTENCY|PUBLIC|PUBLISHABLE)_KEYS?"
    r"|(CORS|ALLOW|ALLOWED|EXPOSE|EXPOSED)_HEADERS)(?![^_])"
)
# A last word that makes the variable a setting about a secret.
_SETTING = re.compile(
    r"_(FILE|PATH|DIR|SOCK|URL|HOST|PORT|DOMAIN|HELPER|MODE|TYPE|METHOD|NAME|PROVIDER|BACKENDS?|CLASS|MODEL|ALGORITHM"
    r"|ENABLED|DISABLED|REQUIRED|PREFIX|LENGTH|SIZE|LIMIT|TTL|TIMEOUT|EXPIRY|SECONDS|MINUTES|DAYS)$"
)
_PLAIN_VALUE = re.compile(r"|[01]|true|false|yes|no|on|off|none|null", re.IGNORECASE)
# Where a secret lies inside a longer value. The group is the secret.
_EMBEDDED = tuple(
    re.compile(place, re.IGNORECASE)
    for place in (
        r"://[^/\s:@]*:([^/\s]+)@",  # the password of a URL
        r"://((?=[a-z_-]*\d)[\w-]{20,}):?@",  # a token in the place of its user
        r"(?:password|passwd|(?<![a-z])pwd|secret|token|(?:api|access|account|private)[_-]?key|[?&](?:key|sig|signature))"
        r"=(?![$/~<{])([^\s&;,'\"]{6,})",  # in a query, a connection string or a list of options
        r"\b(?:bearer|authorization[:=] ?(?:basic|token)) ([\w.~+/=-]{12,})",
        r"https?://(?=\S*?hook)\S*/((?=[a-z_-]*\d)[\w-]{20,})",  # whoever has a webhook's URL can post to it
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]+)",
    )
)
_KEY_BYTES = (string.ascii_letters + string.digits + "_-+/=.").encode()
# Each starts with fixed text, which `re` finds many times faster than a choice.
_SHAPES = tuple(
    re.compile(shape)
    for shape in (
        rb"sk-(?:(?<![A-Za-z0-9]sk-)|(?<=\\[nt]sk-))(?:ant-|proj-|or-|svcacct-|(?=[A-Za-z0-9]{32}))[\w-]{16,}",
        rb"gh[pousr]_[A-Za-z0-9]{30,}",
        rb"github_pat_\w{30,}",
        rb"AKIA[A-Z0-9]{16}",
        rb"AIza[\w-]{35}",
        rb"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    )
)
_ASSIGNED = re.compile(rb"=(?:(?<=_KEY=)|(?<=_TOKEN=)|(?<=_SECRET=)|(?<=PASSWORD=))(?=[\w+/.-]{0,64}\d)[\w+/=.-]{16,}")


@lru_cache(maxsize=4096)
def is_secret(name: str, value: str) -> bool:
    """Whether a variable holds a key, token or password, by its name or by its value. In doubt, it does."""
    if _PLAIN_VALUE.fullmatch(value):
        return False
    return is_secret_name(name) or any(_embedded(value)) or _has_shape(value.encode(errors="replace"))


def is_secret_name(name: str) -> bool:
    words = _NO_SECRET.sub("", name.upper()).split("_")
    return any(map(_SECRET_WORD.fullmatch, words)) and not _SETTING.search(name.upper())


def _has_shape(data: bytes) -> bool:
    return any(shape.search(data) for shape in _SHAPES)


def _embedded(value: str) -> Iterator[str]:
    return (secret for place in _EMBEDDED for secret in place.findall(value))


def _secrets(name: str, value: str) -> Iterator[str]:
    yield from _embedded(value)
    if is_secret_name(name):
        yield from (value, value.strip(), *value.splitlines())


def _is_distinctive(secret: str) -> bool:
    return len(secret) >= MIN_SECRET_LENGTH and not secret.isdigit()  # a number would match counts in a stream


def _spellings(secret: str) -> set[bytes]:
    """Returns the secret as it is, and as it appears inside a JSON string."""
    quoted = (json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
    return {each.encode(errors="surrogateescape") for each in (secret, *quoted)}


class Redactor:
    """Redacts whole texts, or one stream in chunks that may end in the middle of a key."""

    def __init__(self, *environments: Mapping[str, str]) -> None:
        secrets = {secret for env in environments for name, value in env.items() for secret in _secrets(name, value)}
        spellings = {spelling for secret in filter(_is_distinctive, secrets) for spelling in _spellings(secret)}
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._no_words = [each for each in self._secrets if not each.isalpha() or len(each) > MAX_WORD_LENGTH]
        self._held = b""

    def known(self, data: bytes, public: bytes = b"") -> bytes:
        """Redacts data that is read again, such as a document.

        It keeps examples of keys, a password like "postgres", and any secret that is in the `public` text too.
        """
        return _without(data, (each for each in self._no_words if each not in public))

    def knows_any(self, text: str) -> bool:
        """Whether `known` would change the text."""
        data = text.encode(errors="replace")
        return any(each in data for each in self._no_words)

    def whole(self, data: bytes) -> bytes:
        data = _without(data, self._secrets)
        for shape in _SHAPES:
            data = shape.sub(REDACTED, data)
        return _ASSIGNED.sub(b"=" + REDACTED, data)

    def text(self, text: str) -> str:
        return self.whole(text.encode(errors="replace")).decode(errors="replace")

    def feed(self, chunk: bytes) -> bytes:
        """Returns what can be stored now. An end that may be the start of a key is held back."""
        data = self._held + chunk
        cut = self._safe_end(data)
        self._held = data[cut:]
        return self.whole(data[:cut])

    def flush(self) -> bytes:
        rest, self._held = self._held, b""
        return self.whole(rest)

    def _safe_end(self, data: bytes) -> int:
        floor = max(len(data) - 2 * MAX_SHAPED_LENGTH - sum(map(len, self._secrets)), 0)
        cut = len(data)
        while cut > floor:
            word = data[max(cut - MAX_SHAPED_LENGTH, 0) : cut]
            in_word = len(word) - len(word.rstrip(_KEY_BYTES))
            if in_word == MAX_SHAPED_LENGTH and cut < len(data):
                in_word = 0  # too long for a key, and a key's length of it is held already
            earlier = min([cut - in_word, *(_start_across(secret, data, cut) for secret in self._secrets)])
            if earlier == cut:
                break
            cut = earlier
        return cut


def _without(data: bytes, secrets: Iterable[bytes]) -> bytes:
    for secret in secrets:
        data = data.replace(secret, REDACTED)
    return data


def _start_across(secret: bytes, data: bytes, cut: int) -> int:
    """Returns where the secret, or as much of it as has come, starts and runs over the cut; else the cut."""
    at = max(cut - len(secret) + 1, 0)
    while (at := data.find(secret[:1], at, cut)) >= 0:
        if secret.startswith(data[at : at + len(secret)]):
            return at
        at += 1
    return cut
