"""What a sandbox refused, and how to allow it. Also runs on remote hosts."""

from __future__ import annotations

import json

Refusal = tuple[str, str]  # a key of `[access]`, and the value that would allow it
_REFUSED = {
    "read": "reading {}",
    "write": "writing to {}",
    "hosts": "a connection to {}",
    "ports": "a connection to this machine's port {}",
    "env": "the variable {}, as a secret",
}


def sentence(refusal: Refusal) -> str:
    key, value = refusal
    line = f"{key} = [{value if key == 'ports' else json.dumps(value, ensure_ascii=False)}]"
    return f"the sandbox refused {_REFUSED[key].format(value)}. To allow it, add to [access] in the config: {line}"
