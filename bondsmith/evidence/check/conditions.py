"""Loads the Flow that `check` judges by. The repo's own Flows are read from the base, where the change has no say."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bondsmith.errors import BadInput
from bondsmith.evidence.check.change import Change
from bondsmith.evidence.git.store import Store
from bondsmith.evidence.git.trees import FOLDER
from bondsmith.flow.contract import Step
from bondsmith.flow.loading import load_flow
from bondsmith.flow.resolved import Flow
from bondsmith.flow.search import FLOW_FILE, REPO_FLOWS, search_path
from bondsmith.store import atomic
from bondsmith.store.home import Home


def check_flow(home: Home, change: Change, name: str) -> Flow:
    with tempfile.TemporaryDirectory(prefix="bondsmith-") as scratch:
        root = Path(scratch).resolve()
        _export(change.store, change.commits.base, root)
        try:
            flow = load_flow(name, search_path(home.flows, [root]))
        except BadInput as error:
            raise BadInput(str(error).replace(f"{root}/", f"{change.commits.base[:10]}:")) from None
    if working := next((step for step in steps_of(flow) if step.crew or step.action), None):
        fix = "give it only conditions: `check` judges, and does no work"
        raise BadInput(f"its Step {working.name!r} has a Worker or an action", where=f"the Flow {name}", fix=fix)
    return flow


def steps_of(flow: Flow) -> list[Step]:
    return [step for phase in flow.chain for step in phase.all_steps]


def flow_notices(change: Change, name: str) -> Iterator[str]:
    path, checkout = f"{REPO_FLOWS}/{name}/{FLOW_FILE}", change.store.origin.working_tree
    if checkout and "/" not in name and (checkout / path).is_file():
        at_base = change.store.read(change.commits.base, path) or b""
        if (checkout / path).read_bytes().split() != at_base.split():
            yield f"Your {path} counts once it is on the base branch. To try it now, add --flow ./{REPO_FLOWS}/{name}"


def _export(store: Store, commit: str, root: Path) -> None:
    folder = store.entry(commit, REPO_FLOWS)
    for path in store.files(folder.oid) if folder and folder.mode == FOLDER else ():
        if ".." not in path.split("/"):
            atomic.replace(root / REPO_FLOWS / path, store.read(commit, f"{REPO_FLOWS}/{path}") or b"")
