"""Facts from a Feature's documents."""

from fnmatch import fnmatchcase
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import read_text
from bondsmith.facts.needs import Document, Documents, MissingFact
from bondsmith.gather.sources import Sources, gathers


@gathers(Document)
def document(need: Document, sources: Sources) -> str:
    if path := _paths(sources).get(need.name):
        return _text(path)
    raise MissingFact(f"{need.name} was not written")


@gathers(Documents)
def documents(need: Documents, sources: Sources) -> dict[str, str]:
    return {name: _text(path) for name, path in _paths(sources).items() if fnmatchcase(name, need.pattern)}


def _paths(sources: Sources) -> dict[str, Path]:
    return sources.documents.paths() if sources.documents else {}


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except BadInput as error:
        raise MissingFact(f"{path.name} {error.what}: {error.fix}") from None
