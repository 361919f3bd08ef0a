"""The secrets that commits add. No Fact holds a secret's value."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, assert_never

from bondsmith.base.names import SECRET_PREFIX
from bondsmith.facts.needs import OfCommit


class AddedSecret(NamedTuple):
    commit: str
    version: str  # git's id of the file's content, or of the commit for its message
    part: Literal["content", "name", "message"]
    file: str = ""
    line: int = 1

    @property
    def id(self) -> str:
        """What the user gives to `allow`. It names one version of a file, and so excuses no secret that comes later."""
        printable = "".join(filter(str.isprintable, self.file))
        return f"{SECRET_PREFIX}{printable or 'message'}@{self.version[:12]}"

    def __str__(self) -> str:
        match self.part:
            case "content":
                return f"{self.file}:{self.line} in commit {self.commit[:10]}"
            case "name":
                return f"the name of {self.file} in commit {self.commit[:10]}"
            case "message":
                return f"line {self.line} of the message of commit {self.commit[:10]}"
        assert_never(self.part)


@dataclass(frozen=True)
class AddedSecrets(OfCommit[tuple[AddedSecret, ...]]):
    """Where the history of a commit adds a secret that no base has, and that the user has not allowed."""

    bases: tuple[str, ...]
