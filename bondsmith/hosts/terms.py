"""What a pool tells each of its hosts."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Terms:
    """The pool keeps these up to date as the settings change."""

    home: Path
    mark: str  # names the pool, and starts the mark of each process that it runs
    sandbox: str = "auto"
    withheld: frozenset[str] = frozenset()  # the variables that no process inherits from a remote host
