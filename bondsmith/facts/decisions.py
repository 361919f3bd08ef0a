"""Binds a Decision to what was asked."""

import hashlib
import json
from typing import Literal

from bondsmith.base.frozen import Frozen


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


Answer = Literal["accept", "reject", "edit"]


class Question(Frozen):
    """Something for the user to decide. One that is not open was settled by a rule, which the user can overrule."""

    id: str
    summary: str
    digest: str  # of what is asked: a Decision about other content does not answer it
    open: bool = True
    detail: str = ""


class Decision(Frozen):
    answer: Answer
    digest: str
    reason: str = ""  # with `edit`, the user's own wording
