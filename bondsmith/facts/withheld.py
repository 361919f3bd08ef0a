"""The Fact of what a tester has left in its folder of withheld tests."""

from dataclasses import dataclass

from bondsmith.facts.needs import OfCommit


@dataclass(frozen=True)
class LeftFiles:
    """Paths are as in the repo. A file that the commit has just so is in none of these: it is not withheld."""

    tests: tuple[str, ...] = ()  # source, each with a test
    data: tuple[str, ...] = ()  # the others that may be added
    refused: tuple[str, ...] = ()  # a sentence for each that may not, with the fix


class WithheldFiles(OfCommit[LeftFiles]):
    """The withheld files, sorted by whether they could be added to this commit."""
