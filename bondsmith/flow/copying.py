"""Copies a Flow under a new name."""

import json
import shutil
from pathlib import Path

from bondsmith.errors import BadInput
from bondsmith.flow.contract import FlowFile
from bondsmith.flow.search import FLOW_FILE
from bondsmith.names import check_name
from bondsmith.userfiles import parse_json, read_text

SCHEMA_FILE = "flow.schema.json"


def copy_flow(source: Path, target: Path) -> None:
    try:
        check_name(target.name)
    except ValueError as error:
        raise BadInput(str(error), where="the Flow's name", fix="choose a name such as mine") from None
    if target.exists():
        raise BadInput("exists already", where=target, fix="choose another name, or remove that folder")
    data = parse_json(read_text(source / FLOW_FILE), source / FLOW_FILE)
    if not isinstance(data, dict):
        raise BadInput("is not a JSON object", where=source / FLOW_FILE, fix="mend it first")
    for file in [path for path in source.rglob("*") if path.is_file()]:
        (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / file.relative_to(source))
    renamed = {"$schema": SCHEMA_FILE} | data | {"name": target.name}
    for name, content in ((FLOW_FILE, renamed), (SCHEMA_FILE, FlowFile.model_json_schema())):
        (target / name).write_text(f"{json.dumps(content, indent=2, ensure_ascii=False)}\n", encoding="utf-8")
