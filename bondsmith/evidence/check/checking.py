"""`check`, from the request to what it found."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from bondsmith.config.settings import Settings
from bondsmith.errors import BadInput, Exit
from bondsmith.evidence.check.change import Change, Request, find_change
from bondsmith.evidence.check.conditions import check_flow, flow_notices, steps_of
from bondsmith.evidence.check.judging import Watcher, open_judge
from bondsmith.proof.exhibits import to_allow
from bondsmith.proof.verdict import Verdict
from bondsmith.store import atomic
from bondsmith.store.home import Home

MAX_ALLOW_SHOWN = 20


@dataclass(frozen=True)
class Checked:
    request: Request
    change: Change
    verdicts: tuple[Verdict, ...]
    notices: tuple[str, ...]

    @property
    def exit_code(self) -> Exit:
        return exit_code_of(self.verdicts)

    @property
    def ways_on(self) -> dict[str, str]:
        """The commands that record what only the user may say, each under the question that it answers."""
        failing = [verdict for verdict in self.verdicts if not verdict.holds]
        if names := to_allow(name for verdict in failing for name in verdict.allow):
            return {
                "If these tests are meant to change or to fail, say so": self._command(allow=names[:MAX_ALLOW_SHOWN])
            }
        only_no_red = all(verdict.condition.startswith("new_tests_fail_on_old_code") for verdict in failing)
        if failing and only_no_red and self.change.commits.base != self.change.commits.head:
            return {"If the change adds no behaviour, say so": self._command(kind="refactor")}
        return {}

    def _command(self, allow: tuple[str, ...] = (), kind: str = "") -> str:
        request = self.request
        options = {"base": request.base, "head": request.head, "kind": kind or request.kind, "config": request.config}
        usual = {"head": Request.head, "kind": Request.kind, "flow": Request.flow}
        given = [(key, value) for key, value in (options | {"flow": request.flow}).items() if value != usual.get(key)]
        flags = [*given, *(("allow", name) for name in (*request.allowed, *allow))]
        return shlex.join(["bondsmith", "check", *(word for key, value in flags for word in (f"--{key}", str(value)))])


def exit_code_of(verdicts: tuple[Verdict, ...]) -> Exit:
    """Where nothing is found against a change, but not all could be checked, it is neither passed nor held."""
    faults = {verdict.fault for verdict in verdicts if not verdict.holds}
    return Exit.HELD if faults - {"environment"} else Exit.INTERRUPTED if faults else Exit.PASSED


async def check(home: Home, settings: Settings, request: Request, watcher: Watcher) -> Checked:
    change = await find_change(home, request)
    flow = check_flow(home, change, request.flow)
    # Failed runs are used again only from a check that passed, where each failure was a wanted one. After a hold the
    # user may have mended the machine.
    kept = change.store.folder / "check-mark"
    mark = _take(kept)
    async with open_judge(home, settings, {change.repo.name: change.store}, request.env, watcher, mark) as judge:
        verdicts = tuple(await judge.steps(steps_of(flow), change.scope))
    if not verdicts:
        fix = f"give it a condition that applies to the kind {request.kind!r}"
        raise BadInput("has nothing to judge this change by", where=f"the Flow {flow.name}", fix=fix)
    if all(verdict.holds for verdict in verdicts):
        atomic.replace(kept, mark)
    return Checked(request, change, verdicts, (*change.notices(), *flow_notices(change, request.flow)))


def _take(path: Path) -> str:
    try:
        mark = path.read_text()
        path.unlink()
    except FileNotFoundError:
        return os.urandom(8).hex()
    return mark
