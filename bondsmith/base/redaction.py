"""Tells what is a secret, and keeps secrets out of what is stored: those that are known, and keys by their shape."""

import json
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

from bondsmith.base.key_shapes import PRIVATE_KEY, Key, find_keys

REDACTED = b"[redacted]"
MIN_SECRET_LENGTH = 8  # shorter values are too likely to be ordinary words
MAX_WORD_LENGTH = 12
MAX_SHAPED_LENGTH = 4096
CONTEXT_BYTES, PEM_BYTES = 256, 8192  # how far back the text that makes a key of a word may begin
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
_KEY_BYTES = (string.ascii_letters + string.digits + "_-+/=.:~").encode()
_PREFIXED = re.compile(r"[A-Za-z]{2,12}[_.-][\w.-]{16,}")  # as most vendors' keys are
_PLACEHOLDER = re.compile(
    r"(?:(?:change|replace|me|this|it|your|my|here|not|a|real|so|super|very|in|for|only|example|sample|dummy|fake|test"
    r"|testing|dev|development|local|localhost|production|insecure|default|admin|root|user|postgres|mysql|redis|jwt|api"
    r"|secret|password|pass|token|key|placeholder|todo)[ _-]?){1,8}\d{0,6}!?|(.)\1*|<.*>|\$\{.*\}|\$[A-Z_]+|\{\{.*\}\}",
    re.IGNORECASE,
)
_WORDS_OR_PATH = re.compile(
    rb"[A-Za-z_. -]{0,12}|[a-z_. ]{0,19}|[A-Z_]{0,19}|[~.]*(/[\w.@-]+)+\.\w{1,5}|-----[A-Z ]+-----"
)


@lru_cache(maxsize=4096)
def is_secret(name: str, value: str) -> bool:
    """Whether a variable holds a key, token or password, by its name or by its value. In doubt, it does."""
    if _PLAIN_VALUE.fullmatch(value):
        return False
    if is_secret_name(name) or any(embedded_secrets(value)):
        return True
    may_be_key = _PREFIXED.fullmatch(value) or value.startswith(("AKIA", "AIza", "eyJ"))
    return bool(may_be_key and find_keys(value.encode(errors="replace")))


def is_secret_name(name: str) -> bool:
    words = _NO_SECRET.sub("", name.upper()).split("_")
    is_webhook = "WEBHOOK" in words and words[-1] in ("WEBHOOK", "URL")  # whoever has its URL can post to it
    return is_webhook or (any(map(_SECRET_WORD.fullmatch, words)) and not _SETTING.search(name.upper()))


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret, as "changeme" and "test-secret-key" do."""
    return bool(_PLACEHOLDER.fullmatch(value))


def embedded_secrets(value: str) -> Iterator[str]:
    return (secret for place in _EMBEDDED for secret in place.findall(value))


@lru_cache(maxsize=4096)
def _secrets(name: str, value: str) -> tuple[str, ...]:
    whole = (value, value.strip(), *value.splitlines()) if is_secret_name(name) else ()
    return (*embedded_secrets(value), *whole)


def _is_distinctive(secret: str) -> bool:
    return len(secret) >= MIN_SECRET_LENGTH and not secret.isdigit()  # a number would match counts in a stream


def _spellings(secret: str) -> set[bytes]:
    """Returns the secret as it is, and as it appears in JSON, in JSON within JSON, in a `repr` and in a URL."""
    quoted = [json.dumps(secret, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    others = (json.dumps(quoted[0])[1:-1], repr(secret)[1:-1], quote(secret, "", errors="replace"), unquote(secret))
    return {each.encode(errors="replace") for each in (secret, *quoted, *others) if _is_distinctive(each)}


class Redactor:
    """Redacts whole texts, or one stream in chunks that may end in the middle of a key.

    It knows the secrets of some environments, and any other `secrets` that it is given.
    """

    def __init__(self, *environments: Mapping[str, str], secrets: Iterable[str] = ()) -> None:
        known = {*secrets, *(each for env in environments for item in env.items() for each in _secrets(*item))}
        spellings = {spelling for secret in filter(_is_distinctive, known) for spelling in _spellings(secret)}
        self._secrets = sorted(spellings, key=len, reverse=True)
        no_words = (each for each in self._secrets if not each.isalpha() or len(each) > MAX_WORD_LENGTH)
        self._no_words = [each for each in no_words if not is_placeholder(each.decode())]
        self._held = self._before = b""

    def known(self, data: bytes, public: bytes = b"") -> bytes:
        """Redacts only known secrets. It keeps a password like "postgres", and any that the `public` text has too."""
        return _without(data, (each for each in self._no_words if each not in public))

    def document(self, data: bytes) -> bytes:
        """Redacts data that is read again. It keeps examples of keys, and a password like "postgres"."""
        data = self.known(data)
        return _without_keys(data, [key for key in find_keys(data) if key.is_sure])

    def document_text(self, text: str) -> str:
        return self.document(text.encode(errors="replace")).decode(errors="replace")

    def sure_secrets(self, data: bytes) -> dict[bytes, int]:
        """Returns the secrets that cannot be in the data by chance, each with its first offset."""
        found = {data[key.start : key.end]: key.start for key in reversed(find_keys(data)) if key.is_sure}
        for secret in (each for each in self._no_words if each in data and b"\n" not in each):
            if not _WORDS_OR_PATH.fullmatch(secret):
                found[secret] = data.index(secret)
        return found

    def knows_any(self, text: str) -> bool:
        """Whether `known` would change the text."""
        data = text.encode(errors="replace")
        return any(each in data for each in self._no_words)

    def whole(self, data: bytes) -> bytes:
        data = _without(data, self._secrets)
        return _without_keys(data, find_keys(data))

    def text(self, text: str) -> str:
        return self.whole(text.encode(errors="replace")).decode(errors="replace")

    def feed(self, chunk: bytes) -> bytes:
        """Returns what can be stored now. An end that may be the start of a key is held back."""
        data = self._held + chunk
        cut = self._safe_end(data)
        self._held = data[cut:]
        return self._next(data[:cut])

    def flush(self) -> bytes:
        rest, self._held = self._held, b""
        return self._next(rest)

    def _next(self, data: bytes) -> bytes:
        """Redacts a part of the stream. What came before it may show that it holds a key, as a PEM header does."""
        if not data:
            return data
        start, joined = len(self._before), self._before + _without(data, self._secrets)
        self._before = joined[-PEM_BYTES if PRIVATE_KEY in joined[-PEM_BYTES:] else -CONTEXT_BYTES :]
        return _without_keys(joined, find_keys(joined), start)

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
        if not secret.isalpha():
            data = data.replace(secret, REDACTED)
        elif secret in data:  # a word stays where it is a key in JSON, such as one that a Launcher reads
            data = re.sub(secret + rb'(?!":)', REDACTED, data)
    return data


def _without_keys(data: bytes, keys: Iterable[Key], start: int = 0) -> bytes:
    """Returns the data from `start` on, less these keys."""
    parts = []
    for key in keys:
        if key.start >= start:
            parts += [data[start : key.start], REDACTED]
        elif key.end > start and not parts:
            parts.append(REDACTED)
        start = max(start, key.end)
    return b"".join([*parts, data[start:]])


def _start_across(secret: bytes, data: bytes, cut: int) -> int:
    """Returns where the secret, or as much of it as has come, starts and runs over the cut; else the cut."""
    at = max(cut - len(secret) + 1, 0)
    while (at := data.find(secret[:1], at, cut)) >= 0:
        if secret.startswith(data[at : at + len(secret)]):
            return at
        at += 1
    return cut
