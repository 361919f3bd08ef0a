"""Binds a Decision to what was asked."""

import hashlib
import json


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
