"""A proof's file: the Statement as readable JSON, with one more key for its signature."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput, BondsmithError, Exit
from bondsmith.base.userfiles import MAX_FILE_BYTES, parse_json, read_text, validate
from bondsmith.config.settings import Settings
from bondsmith.home.paths import Home
from bondsmith.proof import signing
from bondsmith.proof.signing import Key
from bondsmith.proof.statement import FORMAT, Predicate, Statement, subjects_of

_DETAILS = {"evidence", "problems", "edits", "notes", "unproven"}
_NO_OUTPUT = {"predicate": {"steps": {"__all__": {"conditions": {"__all__": _DETAILS}}}}}
_GET_IT_AGAIN = "get the file again, as `bondsmith proof` or `bondsmith check --proof` wrote it"


class Unsigned(BondsmithError):
    """A proof is not what a signer whom the user accepts has signed."""

    exit_code = Exit.HELD


@dataclass(frozen=True)
class Signer:
    key: Key
    name: str | None  # None for a key that the user does not trust


def signing_key(home: Home, settings: Settings, named: Path | None = None) -> Path:
    """The key that the user names, or else the home's own, which is made on first use."""
    if not (path := named or _configured_key(home, settings)):
        return signing.make_key(signing.own_key(home))
    if not path.is_file():
        raise BadInput("there is no such key", where=path, fix="name an SSH key, or none to have one made")
    return path


def _configured_key(home: Home, settings: Settings) -> Path | None:
    return home.path / Path(settings.signing_key).expanduser() if settings.signing_key else None


def check_target(path: Path) -> None:
    """Refuses a path at which no proof can be written. Call it before the work, so that none is lost."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise BadInput("a proof cannot be written here", where=path, fix="name a file in a folder that exists")


def write_proof(path: Path, predicate: Predicate, key: Path) -> Key:
    statement = Statement(subject=subjects_of(predicate), predicate=predicate)
    document = statement.model_dump(mode="json")
    if len(json.dumps(document, indent=1)) > MAX_FILE_BYTES * 0.99:  # `verify` shows the tests' output anyway
        document = statement.model_dump(mode="json", exclude=_NO_OUTPUT)
    armored = signing.sign(_canonical(document), key)
    signer = Key.of_signature(armored)
    document["signature"] = {"namespace": signing.NAMESPACE, "key": str(signer), "sshsig": armored}
    atomic.replace(path, json.dumps(document, indent=1) + "\n")
    return signer


def read_proof(path: Path, home: Home, settings: Settings, allowed_signers: Path | None) -> tuple[Predicate, Signer]:
    """Reads a proof and its signer. Nothing in the Statement is looked at until its signature is found good."""
    document = parse_json(read_text(path), path)
    if not isinstance(document, dict) or not {"predicate", "signature"} & set(document):
        raise BadInput("is not a proof", where=path, fix=_GET_IT_AGAIN)
    signature = document.pop("signature", None)
    data, armored = _canonical(document), signature.get("sshsig") if isinstance(signature, dict) else None
    if not isinstance(armored, str):
        raise Unsigned("has no signature", where=path, fix=_GET_IT_AGAIN)
    if not (key := _signed_by(data, armored, signature)):
        what = "its signature does not match: it was changed after it was signed"
        raise Unsigned(what, where=path, fix=_GET_IT_AGAIN)
    signer = Signer(key, _name(data, armored, home, settings, allowed_signers))
    if allowed_signers and not signer.name:
        fix = f"if you trust that key, add this line to {allowed_signers}: NAME {key}"
        raise Unsigned(f"was signed by {key.fingerprint}, which is not an allowed signer", where=path, fix=fix)
    FORMAT.migrate(document.get("predicate"), path)
    return validate(Statement, document, path).predicate, signer


def _signed_by(data: bytes, armored: str, signature: dict[str, Any]) -> Key | None:
    try:
        key = Key.of_signature(armored)
    except ValueError:
        return None
    as_written = signature == {"namespace": signing.NAMESPACE, "key": str(key), "sshsig": armored}
    return key if as_written and signing.is_signed(data, armored) else None


def _name(data: bytes, armored: str, home: Home, settings: Settings, allowed_signers: Path | None) -> str | None:
    """The signer's name, by the file that the user gives; with none, by their own keys and the home's list."""
    if allowed_signers:
        return signing.principal(data, armored, allowed_signers)
    own = filter(None, (signing.own_key(home), _configured_key(home, settings)))
    if any(signing.is_key_at(Key.of_signature(armored), path) for path in own):
        return "you"
    listed = home.path / "allowed_signers"
    return signing.principal(data, armored, listed) if listed.exists() else None


def _canonical(document: object) -> bytes:
    """The bytes that are signed. They survive a tool that lays the JSON out anew, or writes 600.0 as 600."""
    plain = json.loads(json.dumps(document), parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()
