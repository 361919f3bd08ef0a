"""An actor that meets a bug is restarted from its state, a bounded number of times, and takes no other down."""

import os

import anyio
import pytest

from bondsmith.driver.messages import Gathered, Result
from bondsmith.features.context import Services
from bondsmith.gates.service import GateService
from bondsmith.home.paths import Home
from bondsmith.hosts.pool import HostPool
from bondsmith.supervisor import actor, requests
from bondsmith.supervisor.supervisor import Supervisor
from bondsmith.views import status
from bondsmith.workers.service import WorkerService
from tests.support.sample_repo import init, own_flow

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
            await requests.answer(supervisor, "start", os.environ, {"name": name})
        await supervisor.idle_for(0)
    states = {each["name"]: each["state"] for each in status.overview(home)}
    assert states == {"once": "done", "always": "interrupted", "never": "done"}
    assert bugs["always"] == 100 - 1 - actor.MAX_RESTARTS
