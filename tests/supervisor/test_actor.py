"""One Feature's trouble, a bug or a large change, holds up no other."""

import os
import threading
import traceback

import anyio
import pytest

from bondsmith.driver.messages import Gathered, Result
from bondsmith.features.context import Services
from bondsmith.gates.service import GateService
from bondsmith.git.objects import Objects
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.runners.port import Runner
from bondsmith.supervisor import actor, requests
from bondsmith.supervisor.supervisor import Supervisor
from bondsmith.verbs import conditions
from bondsmith.views import status
from bondsmith.workers.service import WorkerService
from tests.support.sample_repo import GREEN, RED, REVIEW, TESTED, by_step, init, own_flow

pytestmark = [pytest.mark.slow, pytest.mark.anyio]


async def test_restarts_are_bounded(user, monkeypatch):
    own_flow(user, {"name": "look", "post": ["non_empty: repo:file"]})
    bugs, real, home = {"once": 1, "always": 100, "never": 0}, actor.transition, Home(user.home)
    for name in bugs:
        init(user, name=name)

    def faulty(state, message):
        if isinstance(message, Result) and isinstance(message.outcome, Gathered) and bugs[state.name]:
            bugs[state.name] -= 1
            raise ZeroDivisionError
        return real(state, message)

    monkeypatch.setattr(actor, "transition", faulty)
    async with HostPool(home) as pool, anyio.create_task_group() as tasks:
        supervisor = Supervisor(Services(home, GateService(home, pool), WorkerService(pool)), pool, tasks)
        for name in bugs:
            await requests.Requests(supervisor, os.environ).start(name)
        await supervisor.idle_for(0)
    states = {each["name"]: each["state"] for each in status.overview(home)}
    assert states == {"once": "done", "always": "interrupted", "never": "done"}
    assert bugs["always"] == 100 - 1 - actor.MAX_RESTARTS


async def test_no_parsing_git_read_or_fsync_runs_on_the_event_loop(user, monkeypatch):
    user.worker(by_step(red=RED, green=GREEN, review=REVIEW))
    init(user, files=TESTED, flow="quick")
    home, called, on_the_loop = Home(user.home), set(), set()

    def watch(owner, name):
        def watched(*args, **options):
            called.add(name)
            if threading.current_thread() is threading.main_thread():
                on_the_loop.add("".join(traceback.format_stack(limit=6)))
            return real(*args, **options)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, watched)

    slow = {"find": Objects, "fsync": os, "declared": Runner, "read": Runner, "combine": conditions}
    for name, owner in slow.items():
        watch(owner, name)
    async with HostPool(home) as pool, anyio.create_task_group() as tasks:
        supervisor = Supervisor(Services(home, GateService(home, pool), WorkerService(pool)), pool, tasks)
        await requests.Requests(supervisor, user.env).start("f", through=True)
        await supervisor.idle_for(0)
    assert status.status(home, "f")["state"] == "done"
    assert called == set(slow)
    assert not on_the_loop, "\n".join(on_the_loop)
