"""Parking, on a virtual clock."""

import math
import time

import anyio
import pytest
import trio.testing

from bondsmith.config.settings import Settings
from bondsmith.workers.backoff import Backoff
from bondsmith.workers.reports import Trouble
from bondsmith.workers.routing import choice_of

pytestmark = pytest.mark.anyio
CODEX, PI = (choice_of(Settings(), name) for name in ("codex", "pi"))
DOWN = Trouble("outage", "500")


@pytest.fixture
def anyio_backend():
    return "trio", {"clock": trio.testing.MockClock(autojump_threshold=0)}


async def waited(parking, chain=(CODEX,), told=None):
    began = anyio.current_time()
    choice = await parking.first_free(chain, ([] if told is None else told).append, math.inf)
    return choice.name, round(anyio.current_time() - began)


async def test_the_wait_doubles_up_to_ten_minutes_and_starts_afresh_after_good_work():
    parking, waits = Backoff(), []
    for _ in range(9):
        parking.park(CODEX, DOWN)
        parking.park(CODEX, DOWN)  # a second Worker that met the same outage
        waits.append((await waited(parking))[1])
    assert waits == [5, 10, 20, 40, 80, 160, 320, 600, 600]
    parking.worked(CODEX)
    parking.park(CODEX, DOWN)
    assert await waited(parking) == ("codex", 5)


async def test_a_usage_window_is_waited_out_and_named_once():
    parking, told = Backoff(), []
    parking.park(CODEX, DOWN)
    parking.park(CODEX, Trouble("rate_limit", "429", wait=7200))
    parking.worked(CODEX)  # a Worker that began before the limit
    assert await waited(parking, told=told) == ("codex", 7200)
    assert [reason[:35] for reason in told] == ["a rate limit: codex is parked until", ""]


async def test_with_the_whole_chain_parked_the_first_to_reset_is_taken():
    parking = Backoff()
    parking.park(CODEX, Trouble("rate_limit", "429", wait=900))
    assert await waited(parking, (CODEX, PI)) == ("pi", 0)
    parking.park(PI, Trouble("rate_limit", "429", wait=300))
    assert await waited(parking, (CODEX, PI)) == ("pi", 300)


async def test_a_window_that_ends_while_the_laptop_sleeps_is_over(monkeypatch):
    parking, morning = Backoff(), time.time() + 8000
    parking.park(CODEX, Trouble("rate_limit", "429", wait=7200))
    monkeypatch.setattr(time, "time", lambda: morning)
    assert await waited(parking) == ("codex", 0)
