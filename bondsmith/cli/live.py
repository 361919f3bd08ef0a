"""The lines that stay at the foot of a terminal while a run goes on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from rich.console import Console
from rich.live import Live
from rich.text import Text

from bondsmith.base.text import one_line
from bondsmith.home.event_log import Event
from bondsmith.home.paths import FeatureFolder
from bondsmith.home.sessions import doing_now
from bondsmith.views.amounts import duration
from bondsmith.views.event_text import place
from bondsmith.views.status import View
from bondsmith.views.steps import attempt_path

MAX_LINES = 12
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Footer:
    def __init__(self, folder: FeatureFolder, live: Live) -> None:
        self._folder, self._live = folder, live
        self._since: dict[str, float] = {}

    def note(self, event: Event) -> None:
        if event["type"] == "step_started":
            self._since[place(event)] = datetime.fromisoformat(event["time"]).timestamp()

    def say(self, line: str) -> None:
        self._live.console.print(Text.from_ansi(line), soft_wrap=True)

    def show(self, view: View) -> None:
        lanes = [lane for lane in view["open"] if lane["state"] in ("running", "queued")]
        lines = [self._line(lane) for lane in lanes[:MAX_LINES]]
        more = f"{len(lanes) - MAX_LINES} more · " if len(lanes) > MAX_LINES else ""
        done = f"{view['progress']['tasks_done']} of {view['progress']['tasks']} Tasks done · " * (
            view["progress"]["tasks"] > 1
        )
        lines.append(Text(f"{more}{done}Ctrl-C detaches, and the run goes on", style="dim"))
        self._live.update(Text("\n", no_wrap=True, overflow="ellipsis").join(lines), refresh=True)

    def _line(self, lane: View) -> Text:
        now = time.time()
        doing = (
            f"waits for {lane['waits_for']}"
            if lane["waits_for"]
            else doing_now(self._folder.attempts / attempt_path(lane))
        )
        elapsed = duration(max(round(now - self._since.get(place(lane), now)), 0))
        spinner = _SPINNER[int(now * 10) % len(_SPINNER)]
        return Text.assemble((f"{spinner} ", "cyan"), (place(lane), "bold"), f"  {elapsed}  ", (one_line(doing), "dim"))


@contextmanager
def footer(folder: FeatureFolder) -> Iterator[Footer]:
    with Live(console=Console(), auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield Footer(folder, live)
