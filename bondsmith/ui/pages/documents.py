"""A Feature's documents, and those of its Tasks."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bondsmith.base.errors import BadInput
from bondsmith.base.userfiles import read_text
from bondsmith.home.paths import Home
from bondsmith.ui.files import NotFound, address_of
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.page import Page, PageRequest, listing
from bondsmith.ui.text.markdown import MAX_LENGTH


@dataclass(frozen=True)
class DocumentView:
    name: str
    address: str
    text: str | None  # None where it is shown as a log is: it is very long, or is not text

    @property
    def is_markdown(self) -> bool:
        return self.name.lower().endswith((".md", ".markdown"))


def show(request: PageRequest) -> Page:
    feature = FeatureView(request)
    owners = dict.fromkeys(["", *(task for _, task in feature.lanes if task)])
    known = [(task, name) for task in owners for name in names_in(feature, task)]
    found = listing(request, known, " ".join)
    chosen = (
        (request.query.get("task", ""), request.query["name"]) if "name" in request.query else next(iter(known), None)
    )
    document = None
    if chosen in known:
        document = read_document(request.home, feature.folder.documents(chosen[0]) / chosen[1])
    if chosen and not document:
        raise NotFound(f"{feature.name} has no such document")
    return feature.page("documents", "Documents", found=found, chosen=chosen, document=document)


def names_in(feature: FeatureView, task: str) -> list[str]:
    paths = feature.folder.documents(task).glob("[!.]*")
    return sorted(path.name for path in paths if path.is_file() and not path.is_symlink())


def read_document(home: Home, path: Path) -> DocumentView | None:
    if not (address := address_of(home, path)):
        return None
    with suppress(BadInput):
        if path.stat().st_size <= MAX_LENGTH:
            return DocumentView(path.name, address, _laid_out(path, read_text(path)))
    return DocumentView(path.name, address, None)


def _laid_out(path: Path, text: str) -> str:
    with suppress(ValueError, RecursionError):
        if path.suffix == ".json":
            return json.dumps(json.loads(text), indent=2, ensure_ascii=False)
    return text
