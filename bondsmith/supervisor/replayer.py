"""Takes each replay through its runs. A run is an ordinary Feature, with an actor of its own."""

import os
from collections.abc import Awaitable
from contextlib import ExitStack
from dataclasses import dataclass, field

import anyio

from bondsmith.base import atomic
from bondsmith.base.errors import EnvironmentFailed, first_cause
from bondsmith.base.event_loop import in_thread
from bondsmith.base.files import remove
from bondsmith.base.locks import holding
from bondsmith.base.redaction import Redactor
from bondsmith.config.budget import DEFAULT_BUDGET, Budget
from bondsmith.driver.messages import Resume, Start, Stop
from bondsmith.features.context import Caller
from bondsmith.features.effects import failure
from bondsmith.features.replay import runs
from bondsmith.features.replay.create import kept_refs, require_sandbox
from bondsmith.features.replay.yardstick import Judging, Yardstick
from bondsmith.features.shared_budget import spent_by_runs
from bondsmith.git.origin import Origin
from bondsmith.git.store import Store
from bondsmith.home.kept_files import kept
from bondsmith.home.replays import Calibration, ReplayedTask, ReplayFolder, Run, replay_folder, runs_of
from bondsmith.supervisor.starter import Starter, width_of
from bondsmith.supervisor.supervisor import Supervisor

MAX_AT_ONCE = 32  # Tasks, each of whose runs has a store of its own on the disk


@dataclass
class _UnderWay:
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended: anyio.Event = field(default_factory=anyio.Event)


class Replayer:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor, self._home = supervisor, supervisor.services.home
        self._under_way: dict[str, _UnderWay] = {}

    def start(self, name: str, caller: Caller, budget: Budget) -> None:
        """Sets a replay going, unless it runs. `budget` takes the place of its own, in the units that it has."""
        folder = replay_folder(self._home, name)
        if name in self._under_way:
            return
        if self._supervisor.closing:
            raise EnvironmentFailed("the supervisor is stopping", fix="run this again when it has left")
        require_sandbox(caller.settings)
        record = folder.record()
        budget = budget.over(Budget.model_validate(record["budget"]))
        folder.save({**record, "budget": {"usd": budget.usd, "tokens": budget.tokens}})
        self._supervisor.pool.configure(caller.settings)
        held = ExitStack()
        held.enter_context(holding(folder.path))
        held.enter_context(self._supervisor.busy())
        self._under_way[name] = _UnderWay()
        self._supervisor.tasks.start_soon(self._live, _Replay(self._supervisor, folder, caller, budget), held)

    async def run(self, name: str, caller: Caller, budget: Budget) -> None:
        self.start(name, caller, budget)
        try:
            await self._under_way[name].ended.wait()
        finally:
            with anyio.CancelScope(shield=True):
                await self.stop(name)

    async def stop(self, name: str) -> bool:
        """Returns, once its Workers and Gates have ended, whether it was running."""
        if under_way := self._under_way.get(name):
            under_way.scope.cancel()
            await under_way.ended.wait()
        return bool(under_way)

    async def remove(self, name: str) -> None:
        folder = replay_folder(self._home, name)
        await self.stop(name)
        for run in runs_of(self._home, name):
            await self._supervisor.actor_gone(run.name)
            await in_thread(remove, run.path.rename(run.path.with_name(f".trash-{os.urandom(6).hex()}")), abandon=False)
        for git in self._home.repos.glob("*/git"):
            await Store(git.parent, Origin("")).delete_refs(kept_refs(name))
        await in_thread(remove, folder.path.rename(folder.path.with_name(f".trash-{name}")), abandon=False)
        await self._supervisor.pool.free_finished_runs()

    async def _live(self, replay: "_Replay", held: ExitStack) -> None:
        under_way = self._under_way[replay.folder.name]
        try:
            with held, under_way.scope:
                await replay.run()
        finally:
            del self._under_way[replay.folder.name]
            under_way.ended.set()


class _Replay:
    def __init__(self, supervisor: Supervisor, folder: ReplayFolder, caller: Caller, budget: Budget) -> None:
        self._supervisor, self.folder, self._caller, self._budget = supervisor, folder, caller, budget
        self._home, self._tasks = supervisor.services.home, folder.record()["tasks"]

    async def run(self) -> None:
        pending = iter(enumerate(self._tasks))

        async def take_tasks() -> None:
            for number, task in pending:
                # Neither side is always the first to get a slot, or the one that a budget cuts off.
                sides = list(task["runs"].values())[:: -1 if number % 2 else 1]
                await self._noting_failure(sides, self._task(task, sides))

        async with anyio.create_task_group() as group:
            for _ in range(min(width_of(self._caller.settings), MAX_AT_ONCE)):
                group.start_soon(take_tasks)

    async def _noting_failure(self, concerned: list[Run], work: Awaitable[None]) -> None:
        """Whatever goes wrong leaves these runs as "could not check", and the others go on."""
        try:
            await work
        except Exception as error:
            reason = Redactor(self._caller.env).document_text(failure(first_cause(error)).reason)
            for run in concerned if not self._supervisor.closing else ():
                try:
                    atomic.replace(self.folder.problem_file(run["name"]), reason)
                except OSError:  # the disk is what failed, and the run reads as unfinished
                    return

    async def _may_go_on(self) -> bool:
        spent = await in_thread(spent_by_runs, self._home, self.folder.name)
        return not (self._supervisor.closing or self._budget.over(DEFAULT_BUDGET).used_up_by(spent))

    async def _task(self, task: ReplayedTask, sides: list[Run]) -> None:
        left = [run for run in sides if not self.folder.result(run["name"])]
        has_begun = any((self._home.features / run["name"]).exists() for run in left)
        if not left or not (has_begun or await self._may_go_on()):
            return
        for run in left:
            self.folder.problem_file(run["name"]).unlink(missing_ok=True)
        yardstick = await in_thread(lambda: Yardstick.model_validate_json(kept(self.folder.kept, task["yardstick"])))
        judging = Judging(self._supervisor.services, self._caller, yardstick, left[0]["name"])
        if not (calibration := self.folder.calibration(task)) or calibration["problem"]:
            self.folder.save_calibration(task, calibration := await judging.calibrate())
        async with anyio.create_task_group() as group:
            for run in () if calibration["problem"] else left:
                group.start_soon(self._noting_failure, [run], self._run(task, run, judging, calibration))

    async def _run(self, task: ReplayedTask, run: Run, judging: Judging, calibration: Calibration) -> None:
        home, name = self._home, run["name"]
        if not ((home.features / name).exists() and await in_thread(runs.has_ended, home, task, name)):
            if not await self._may_go_on():
                return
            await runs.make_ready(home, self.folder, run, self._budget, self._caller)
            await self._drive(name)
        await self._supervisor.actor_gone(name)
        if await in_thread(runs.has_ended, home, task, name):
            self.folder.save_result(name, await runs.judge(judging, task, name, calibration))
            await in_thread(runs.free, home, self.folder, name, abandon=False)
            await self._supervisor.pool.free_finished_runs()

    async def _drive(self, name: str) -> None:
        """Runs it until it rests."""
        async with self._supervisor.actor(name, self._caller) as actor:
            try:
                starter = Starter(self._supervisor, actor, self._caller)
                await (starter.resume(Resume(budget=self._budget)) if actor.state.phase else starter.start(Start()))
                while actor.state.status == "running" and not actor.has_ended:
                    await self._supervisor.services.changes.next(name).wait()
            except anyio.get_cancelled_exc_class():
                with anyio.CancelScope(shield=True):
                    if not self._supervisor.done.is_set():
                        await actor.tell(Stop("the replay was stopped")).answered.wait()
                        await actor.cancelled_ended()
                raise
