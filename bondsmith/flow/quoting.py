"""Puts text that someone else wrote into a prompt, as data."""

import re


def quoted(text: object) -> str:
    """In a fence that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", str(text)))])
    return f"{fence}text\n{str(text).rstrip()}\n{fence}"
