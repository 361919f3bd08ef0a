"""One run of one Gate in one slot: the checkout, its set-up, the commands, and what they left."""

from collections.abc import Mapping
from pathlib import Path

import anyio

from bondsmith.base.text import storable
from bondsmith.facts.results import GateResult, TestResult
from bondsmith.gates import environment
from bondsmith.gates.output import Output
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.setup import SHELL, describe
from bondsmith.gates.spec import GateSpec
from bondsmith.hosts.port import Ending, Process, Slot
from bondsmith.hosts.runtime import checkouts
from bondsmith.runners.port import MAX_REPORT_BYTES, Runner, UnusableReport
from bondsmith.runners.registry import caches

TAIL_BYTES, SEARCHED_BYTES = 4000, 2**18
_NOT_FOUND = (126, 127)  # how a shell says that it could not start a program
_SIGNALLED = range(129, 160)  # and that a signal ended one


class GateExecution:
    _store: str  # these are paths on the slot's host
    _checkout: Path

    def __init__(self, plan: GateSpec, slot: Slot, folder: Path) -> None:
        self._plan, self._slot, self._folder = plan, slot, folder
        self._gate, self._sources = plan.request.definition, plan.request.sources
        self._inherited = environment.less_forge_tokens(slot.inherited(self._sources.env), self._sources.settings)

    async def result(self) -> GateResult:
        named = (environment.expand(each.env, self._inherited) for each in (self._gate, self._plan.provisions.setup))
        secrets = environment.side_by_side(self._sources.env, self._inherited, *named)
        with Output(self._folder / "output.log", secrets) as self._output:
            if failure := await self._prepare():
                self._output.say(f"the set-up {describe(failure, self._plan.provisions.setup.timeout)}")
                return self._describe(failure).but(ending="setup_failed", report_problem="the set-up failed")
            ending = await self._run()
            if ending.of_before:
                self._output.say(f"`before` {describe(ending, self._gate.timeout)}")
                return self._describe(ending).but(ending="setup_failed", report_problem="`before` failed")
            if ending.how != "exited":
                self._output.say(f"the Gate {describe(ending, self._gate.timeout)}")
            result = _seen_through_the_shell(await self._with_report(self._describe(ending)))
            touched = await self._slot.call(checkouts.finish, self._store, str(self._checkout), caches())
            return result.but(touched=tuple(map(storable, touched)))

    async def _prepare(self) -> Ending | None:
        """Gives how the set-up ended, if it failed."""
        slot, plan, given = self._slot, self._plan, self._plan.provisions
        stamp = given.stamp(slot.local)
        self._store = await slot.send_objects(plan.request.store.git, [plan.tree])
        folder, is_set_up = await slot.call(checkouts.claim, self._store, plan.tree, plan.keep, stamp)
        self._checkout = Path(folder)
        if given.source and (copied := given.copied_files if is_set_up else given.copied):
            await slot.send(given.source, copied, str(self._root))
        if is_set_up:
            return None
        if slot.local:
            await anyio.to_thread.run_sync(given.loan.lend, self._root, self._checkout / "kept")
        if given.setup.run:
            ending = await self._execute(given.setup.run, ".", given.setup.env, given.setup.timeout)
            if (ending.how, ending.code) != ("exited", 0):
                return ending
        did_anything = bool(given.setup.run or given.copied or given.loan.paths)
        await slot.call(checkouts.note_set_up, self._store, folder, stamp, did_anything)
        return None

    async def _run(self) -> Ending:
        gate = self._gate
        return await self._execute(self._plan.script, gate.cwd, gate.env, gate.timeout, gate.before, gate.after)

    @property
    def _root(self) -> Path:
        return self._checkout / "tree"

    @property
    def _report(self) -> str:
        return f"{self._checkout}/out/report.xml"

    def _environment(self, own: Mapping[str, str]) -> dict[str, str]:
        env = environment.less_bending(self._inherited)
        if self._slot.local:
            env = self._plan.provisions.loan.environment(env, self._root, self._checkout / "kept")
        places = {"BONDSMITH_REPORT": self._report, "BONDSMITH_CHECKOUT": str(self._root)}
        env |= {**places, "BONDSMITH_SLOT": str(self._slot.number)}
        return environment.less_secrets(env) | environment.expand(own, self._inherited | env)

    async def _execute(
        self,
        script: str,
        cwd: str,
        env: Mapping[str, str],
        timeout: float,
        before: str | None = None,
        after: str | None = None,
    ) -> Ending:
        process = Process(
            argv=(*SHELL, script),
            cwd=str(self._root / cwd),
            env=self._environment(env),
            timeout=timeout,
            own=tuple(str(self._checkout / part) for part in ("tree", "out", "kept")),
            readable=(self._store, *(self._plan.provisions.loan.readable if self._slot.local else ())),
            before=(*SHELL, before) if before else (),
            after=(*SHELL, after) if after else (),
        )
        return await self._slot.execute(process, self._output.write, self._output.write)

    def _describe(self, ending: Ending) -> GateResult:
        request = self._plan.request
        return GateResult(
            gate=request.gate,
            tree=request.store.tree(request.tree),
            host=self._slot.host,
            folder=str(self._folder.relative_to(self._sources.home.path)),
            ending="timeout" if ending.how == "silent" else ending.how,
            exit_code=ending.code if ending.how == "exited" else None,
            seconds=round(ending.seconds, 3),
            tail=self._output.tail(TAIL_BYTES),
        )

    async def _with_report(self, result: GateResult) -> GateResult:
        if not (runner := self._plan.runner):
            return result
        report = await self._slot.read(self._report, MAX_REPORT_BYTES + 1)
        try:
            return result.but(tests=await anyio.to_thread.run_sync(self._tests, runner, report))
        except UnusableReport as problem:
            return result.but(report_problem=self._output.redactor.text(str(problem)))

    def _tests(self, runner: Runner, report: bytes | None) -> tuple[TestResult, ...]:
        tree, redactor = tree_of(self._plan.request.store, self._plan.tree), self._output.redactor
        tests = runner.read(report and redactor.known(report), self._output.tail(SEARCHED_BYTES), tree, str(self._root))
        return tuple(test.but(output=redactor.text(test.output)) if test.output else test for test in tests)


def _seen_through_the_shell(result: GateResult) -> GateResult:
    """A report shows that the runner ran to its end, and some runners exit with their count of failures."""
    if result.ending != "exited" or any(test.name for test in result.tests or ()):
        return result
    if result.exit_code in _NOT_FOUND:
        return result.but(ending="no_program")
    return result.but(ending="signalled") if result.exit_code in _SIGNALLED else result
