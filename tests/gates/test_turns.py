"""Runs that have a host to themselves, and those that know that they did not."""

import os
import sys
from dataclasses import replace

import anyio
import pytest

from bondsmith.gates.spec import gate_spec
from bondsmith.gates.turns import turn
from bondsmith.runners.selection import Selection
from tests.support.gates import Shop, together

pytestmark = pytest.mark.anyio


async def test_a_run_alone_waits_for_those_of_another_pool_and_later_ones_wait_for_it(tmp_path):
    async with Shop(tmp_path).open(gate_slots=3) as shop, Shop(tmp_path, name="other").open() as other:
        waiting = {name: anyio.Event() for name in ("alone", "later")}

        async def run(name):
            caller = shop.caller(f'echo {name} >> "$TALLY"', on_wait=lambda why: "alone" in why and waiting[name].set())
            spec = await gate_spec(caller, "test", shop.head, Selection(), 0, shop.pool)
            await shop.service.run(replace(spec, alone=name == "alone"), caller)

        async with (
            anyio.create_task_group() as group,
            other.pool.lease("gate", owner="") as slot,
            turn(other.home.path, slot, print, alone=False),
        ):
            for name, event in waiting.items():
                group.start_soon(run, name)
                await event.wait()
            assert shop.tallied() == []
        assert shop.tallied() == ["alone", "later"]


async def test_a_turn_knows_of_runs_that_began_before_it_or_came_and_went(tmp_path):
    async with (
        Shop(tmp_path).open() as shop,
        shop.pool.lease("gate", owner="") as slot,
        turn(shop.home.path, slot, print, alone=False) as first,
    ):
        assert not first.had_company()
        async with turn(shop.home.path, slot, print, alone=False) as second:
            assert second.had_company()
        assert first.had_company()


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="the system does not tell of waits")
@pytest.mark.slow
async def test_the_wait_for_a_processor_does_not_count_against_a_time_limit(tmp_path):
    """Four processes share one processor, so the half second of each takes two."""
    spin = f"import os, time; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); os.fork() + os.fork()"
    gate = {"run": f"{sys.executable} -ISc '{spin}\nwhile time.process_time() < 0.5: pass'", "timeout": 1.5}
    async with Shop(tmp_path).open() as shop:
        busy, asleep = await together(shop.run(gate), shop.run({"run": "sleep 600", "timeout": 0.2}))
    assert (busy.ending, busy.disturbed, asleep.ending) == ("exited", True, "timeout")
