"""Hidden marks, by which Bondsmith finds again what it wrote on a forge."""

from hashlib import sha256

_OWN = "<!-- bondsmith:"
_BEGIN, _END = f"{_OWN}begin -->", f"{_OWN}end -->"


def mark(key: str) -> str:
    return f"{_OWN}{sha256(key.encode(errors='replace')).hexdigest()[:24]} -->"


def marked(key: str, body: str) -> str:
    return f"{mark(key)}\n\n{body}"


def is_own(body: str) -> bool:
    """A reply that quotes Bondsmith has the mark further in, and is somebody's own words."""
    return body.startswith(_OWN)


def with_part(description: str, part: str) -> str:
    """A description in which Bondsmith's part is this one."""
    before, _, rest = description.partition(_BEGIN)
    gap = "\n\n" if before and not before.endswith("\n") else ""
    return f"{before}{gap}{_BEGIN}\n\n{part.replace(_OWN, '').strip()}\n\n{_END}{rest.partition(_END)[2]}"
