"""Turns a tool call into an action, for harnesses whose tools have a name and arguments."""

from collections.abc import Mapping
from typing import Any, Literal

from bondsmith.workers.port import Began

# By a tool's name: its kind, and the argument that is its target.
Tools = Mapping[str, tuple[Literal["read", "edit", "command"], str]]


def began(call_id: str, tool: str, arguments: Mapping[str, Any], tools: Tools) -> Began:
    if tool in tools and isinstance(target := arguments.get(tools[tool][1]), str):
        return Began(call_id, tools[tool][0], target)
    subject = next((value for value in arguments.values() if isinstance(value, str)), "")
    return Began(call_id, "other", f"{tool} {subject}".strip())
