"""How fast Chromium opens and scrolls 1,000 Features, a graph of 200 Tasks and a log of 200 MB."""

import json
import random
import statistics
import time
from dataclasses import asdict

from bondsmith.home.paths import Home
from bondsmith.home.sessions import LOG, RECORD, SessionRecord
from tests.support.driver import WORKER, each_task, step, task
from tests.support.homes import ScriptedFeature
from tests.support.measuring import compare, new_user
from tests.support.repos import write
from tests.ui.browsing import chromium
from tests.ui.client import dashboard_command

ROUNDS = 5
OPENED = """selector => new Promise(function look(done) {
  const isThere = document.readyState === "complete" && document.querySelector(selector);
  requestAnimationFrame(() => (isThere ? setTimeout(() => done(performance.now())) : look(done)));
})"""
SCROLLED = """async ([selector, left, top]) => {
  const box = document.querySelector(selector), frames = [await new Promise(requestAnimationFrame)];
  while (frames.length < 120) {
    box.scrollBy({ left, top });
    frames.push(await new Promise(requestAnimationFrame));
  }
  return frames.slice(1).map((frame, index) => frame - frames[index]);
}"""
PAGES = {
    "1,000 Features": ("/", "li.row", ["html", 0, 200]),
    "a graph of 200 Tasks": ("/features/graph", ".node:nth-of-type(200)", [".graph", 40, 0]),
    "a log of 200 MB": ("/features/f0/steps/work/t1/write?view=log", ".log-lines p", [".log-lines", 0, -200]),
}


def make_home(home):
    """Written by the real Driver with no Workers. The graph's Tasks have nine Steps each, and all have run."""
    for number in range(999):
        ScriptedFeature(home, f"f{number}", brief="Fix one of many things.").finish(
            failing=["check"] if number % 10 == 9 else []
        )
    choose = random.Random(1)
    tasks = [
        task(f"t{n}", *{f"t{choose.randrange(max(0, n - 20), n)}" for _ in range(2 * bool(n))}) for n in range(200)
    ]
    ScriptedFeature(home, "graph", each_task(*(step(f"s{n}", worker=WORKER) for n in range(9))), tasks=tasks).finish()
    session = home.feature("f0").attempts / "work/t1/write/1/sessions/worker-1"
    started = time.strftime("%Y-%m-%dT%H:%M:%S+00:00")
    record = SessionRecord("work", "t1", "write", 1, "worker", "default", "script", None, started, state="finished")
    line = b"tests/test_cart.py::test_total \x1b[32mPASSED\x1b[0m".ljust(99) + b"\n"
    write(session, {RECORD: json.dumps(asdict(record)), LOG: line * 2_000_000})


def opening(browser, dashboard, path, selector):
    """In a new browser profile, with nothing cached: the seconds from asking for it to its first whole frame."""
    page = browser.new_page()
    page.goto(f"{dashboard.origin}{path}{'&' if '?' in path else '?'}token={dashboard.token}", wait_until="commit")
    return page, page.evaluate(OPENED, selector) / 1000


def main():
    with new_user("true") as user:
        make_home(Home(user.home))
        with dashboard_command(user) as dashboard, chromium() as browser:
            for what, (path, selector, scroll) in PAGES.items():
                seconds = []
                for _ in range(ROUNDS):
                    page, took = opening(browser, dashboard, path, selector)
                    seconds.append(took)
                    frames = page.evaluate(SCROLLED, scroll) if len(seconds) == ROUNDS else []
                    page.close()
                compare(f"{what}: seconds to open, median of {ROUNDS}", statistics.median(seconds), 1)
                compare(f"{what}: median ms a frame while it scrolls", statistics.median(frames), 1000 / 30)


if __name__ == "__main__":
    main()
