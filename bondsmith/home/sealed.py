"""`state.json` as it is stored: sealed, so that an edit shows. Standard library only, since `status` imports it."""

import hashlib
import hmac
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from bondsmith.base import atomic
from bondsmith.base.errors import EnvironmentFailed
from bondsmith.base.locks import holding
from bondsmith.home.migrations import STATE_FORMAT
from bondsmith.home.paths import FeatureFolder, Home

Stored = dict[str, Any]
_SEAL = b',"seal":'


class Damaged(EnvironmentFailed):
    def __init__(self, what: str, file: Path, name: str) -> None:
        super().__init__(what, where=file, fix=f"go on from the Driver's own copy: bondsmith resume {name} --restore")


def home_key(home: Home, name: str) -> bytes:
    """Returns one of the home's secret keys, which is made at first use."""
    path = home.keys / name
    if not path.exists():
        home.make_private()
        home.keys.mkdir(mode=0o700, exist_ok=True)
        with holding(home.keys):  # of several commands at once, the first one's key stays
            if not path.exists():
                atomic.replace(path, os.urandom(32).hex(), durable=True)
    return path.read_bytes()


def seal_key(home: Home) -> bytes:
    """Returns the key for a reader, who makes none."""
    return home_key(home, "seal") if (home.keys / "seal").exists() else b""


def sealed(stored: Stored, key: bytes) -> bytes:
    return _with_seal(json.dumps(stored, separators=(",", ":")).encode()[:-1], key)


def _with_seal(body: bytes, key: bytes) -> bytes:
    return b'%s%s"%s"}\n' % (body, _SEAL, hmac.digest(key, body, "sha256").hex().encode())


def read_sealed(path: Path, name: str, key: bytes) -> Stored:
    """Reads a state, checks its seal, and migrates it in memory."""
    return STATE_FORMAT.migrate(read_unmigrated(path, name, key), path)


def read_unmigrated(path: Path, name: str, key: bytes) -> Stored:
    try:
        with open(path, "rb", buffering=0) as file:
            stored: Stored = json.loads(raw := file.read())
        seal = stored.pop("seal", None)
    except OSError as error:
        raise Damaged(f"cannot be read: {error.strerror}", path, name) from None
    except (ValueError, RecursionError, AttributeError, TypeError):
        raise Damaged("is damaged: it is not the JSON that the Driver wrote", path, name) from None
    STATE_FORMAT.check(stored, path)
    # The second test is slower, and passes a file that was only laid out anew.
    if stored.get("name") != name or not (
        raw == _with_seal(raw.rpartition(_SEAL)[0], key) or seal == json.loads(sealed(stored, key))["seal"]
    ):
        raise Damaged("was edited: its seal does not match, so the Driver did not write it", path, name)
    return stored


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_pinned(folder: FeatureFolder, stored: Stored) -> bytes:
    """The Flow, repos and Tasks that a state refers to."""
    path = folder.pinned(stored["plan"])
    with suppress(OSError):
        if digest(data := path.read_bytes()) == stored["plan"]:
            return data
    raise Damaged("was edited or removed", path, stored["name"])
