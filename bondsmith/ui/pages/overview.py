"""Every Feature, with those that need the user first."""

from collections import Counter

from bondsmith.home.paths import FeatureFolder
from bondsmith.home.sessions import doing_now
from bondsmith.ui.pages.listing import listing
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.ui.urgency import NEEDING
from bondsmith.views.hosts import read_hosts, sandbox_notice
from bondsmith.views.status import View
from bondsmith.views.steps import attempt_path

GROUPS = {"needs-you": "Needs you", "running": "Running", "ready": "Ready to start", "done": "Done"}
FIRST_ROWS = 100  # more follow as the reader scrolls
_LANES = (*NEEDING, "running", "queued")


def show(visit: PageRequest) -> Page:
    repo, wanted = visit.query.get("repo"), visit.query.get("state")
    of_repo = [each for each in visit.summaries if not repo or repo in _repos(each)]
    chosen = [each for each in of_repo if not wanted or wanted in (_group(each), each["state"])]
    found = listing(visit, _in_order(chosen), _words, visit.number("rows", least=FIRST_ROWS))
    values = {
        "found": found,
        "titles": GROUPS,
        "groups": {key: [_row(visit, each) for each in found.shown if _group(each) == key] for key in GROUPS},
        "counts": Counter(map(_group, of_repo)),
        "repos": sorted({name for each in visit.summaries for name in _repos(each)}),
        "spent": {unit: sum(each["spent"][unit] for each in of_repo if each["spent"]) for unit in ("usd", "tokens")},
        "hosts": read_hosts(visit.home.path),
        "notice": sandbox_notice(visit.home.path),
    }
    return Page("overview", "Features", values, ticks=any(each["state"] == "running" for each in found.shown))


def _group(summary: View) -> str:
    return "needs-you" if summary["state"] in NEEDING else str(summary["state"])


def _in_order(summaries: list[View]) -> list[View]:
    """The newest first, by when they were made, so that no row jumps about as it runs."""
    newest = sorted(summaries, key=lambda each: each["created"] or "", reverse=True)
    order = (*NEEDING, *GROUPS)
    return sorted(newest, key=lambda each: order.index(each["state"]))


def _repos(summary: View) -> list[str]:
    return [repo["name"] for repo in summary["repos"]]


def _words(summary: View) -> str:
    own = [summary[key] for key in ("name", "state", "flow", "phase", "brief", "reason")]
    lanes = [lane[key] for lane in summary["open"] for key in ("task", "step", "reason", "waits_for")]
    return " ".join(filter(None, [*own, *lanes, *_repos(summary)]))


def _row(visit: PageRequest, summary: View) -> View:
    """With the open Step that speaks for the Feature, and what its Worker is doing."""
    lane = min(summary["open"], key=lambda each: _LANES.index(each["state"]), default=None)
    attempts = FeatureFolder(visit.home.features / summary["name"]).attempts
    doing = doing_now(attempts / attempt_path(lane)) if lane and lane["state"] == "running" else ""
    return summary | {"lane": lane, "doing": doing, "share": _share(summary) if summary["progress"] else 0}


def _share(summary: View) -> float:
    """How much of its Flow is done, from 0 to 1."""
    so_far = summary["progress"]
    begun = sum(lane["steps_done"] / lane["steps"] for lane in summary["open"])
    of_phase = (so_far["tasks_done"] + begun) / (so_far["tasks"] or 1)
    return float(min(1, (so_far["phases_done"] + of_phase) / (so_far["phases"] or 1)))
