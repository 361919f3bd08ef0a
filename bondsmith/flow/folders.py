"""Where Flows are found: in the repos, then the home, then among the shipped ones."""

import json
import shutil
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.names import check_name
from bondsmith.base.userfiles import parse_json, read_text
from bondsmith.flow.schema import FlowFile

FLOW_FILE = "flow.json"
REPO_FLOWS = ".bondsmith/flows"

SCHEMA_FILE = "flow.schema.json"


def shipped_flows() -> Path:
    return Path(str(files("bondsmith_flows")))


def search_path(home_flows: Path, repo_roots: Iterable[Path] = ()) -> tuple[Path, ...]:
    return (*(root / REPO_FLOWS for root in repo_roots), home_flows, shipped_flows())


def folders_named(name: str, places: Sequence[Path]) -> list[Path]:
    return [(place / name).resolve() for place in places if (place / name / FLOW_FILE).is_file()]


def known_flows(places: Sequence[Path]) -> dict[str, Path]:
    """Each name, with the folder that it stands for."""
    found = {file.parent.name: file.parent for place in reversed(places) for file in place.glob(f"*/{FLOW_FILE}")}
    return dict(sorted(found.items()))


def is_flow_name(flow: str) -> bool:
    return "/" not in flow and not flow.startswith((".", "~"))


def find_flow(flow: str, places: Sequence[Path]) -> Path:
    """The folder for a name, or for the path of a folder or of its `flow.json`. A name wins over a path."""
    if is_flow_name(flow) and (named := folders_named(flow, places)):
        return named[0]
    path = Path(flow).expanduser()
    folder = path.parent if path.name == FLOW_FILE else path
    if (folder / FLOW_FILE).exists():
        return folder.resolve()
    for candidate in (folder, *(place / flow for place in places)):
        if flow and candidate.is_dir() and ("/" in flow or candidate != folder):
            near = [entry.name for entry in candidate.iterdir() if entry.name.casefold() == FLOW_FILE]
            fix = f"rename {near[0]} to {FLOW_FILE}" if near else "start from a copy: bondsmith flow copy quick NAME"
            raise BadInput(f"has no {FLOW_FILE}", where=candidate, fix=fix)
    raise BadInput(f"there is no Flow {flow!r}", fix=nearest(flow, known_flows(places)))


def copy_flow(source: Path, target: Path) -> None:
    try:
        check_name(target.name)
    except ValueError as error:
        raise BadInput(str(error), where="the Flow's name", fix="choose a name such as mine") from None
    if target.exists():
        raise BadInput("exists already", where=target, fix="choose another name, or remove that folder")
    data = parse_json(read_text(source / FLOW_FILE), source / FLOW_FILE)
    if not isinstance(data, dict):
        raise BadInput("is not a JSON object", where=source / FLOW_FILE, fix="correct it first")
    for file in [path for path in source.rglob("*") if path.is_file()]:
        (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / file.relative_to(source))
    renamed = {"$schema": SCHEMA_FILE} | data | {"name": target.name}
    for name, content in ((FLOW_FILE, renamed), (SCHEMA_FILE, FlowFile.model_json_schema())):
        (target / name).write_text(f"{json.dumps(content, indent=2, ensure_ascii=False)}\n", encoding="utf-8")
