"""Every Feature, with those that need the user first."""

from collections import Counter

from bondsmith.base.events import attempt_path
from bondsmith.home.paths import FeatureFolder
from bondsmith.home.sessions import doing_now
from bondsmith.home.summary import OpenStep
from bondsmith.ui.pages.page import Page, PageRequest, listing
from bondsmith.views.hosts import read_hosts, sandbox_notice
from bondsmith.views.status import FeatureSummary, most_urgent_step, share_done
from bondsmith.views.steps import RESTING

GROUPS = {"needs-you": "Needs you", "running": "Running", "ready": "Ready to start", "done": "Done"}
FIRST_ROWS = 100  # more follow as the reader scrolls


class OverviewRow(FeatureSummary):
    step: OpenStep | None  # the most urgent
    doing: str  # what that Step's Worker is doing
    share: float


def show(request: PageRequest) -> Page:
    repo, wanted = request.query.get("repo"), request.query.get("state")
    of_repo = [each for each in request.summaries if not repo or repo in _repos(each)]
    chosen = [each for each in of_repo if not wanted or wanted in (_group(each), each["state"])]
    found = listing(request, _in_order(chosen), _words, request.number("rows", least=FIRST_ROWS))
    values = {
        "found": found,
        "titles": GROUPS,
        "groups": {key: [_row(request, each) for each in found.shown if _group(each) == key] for key in GROUPS},
        "counts": Counter(map(_group, of_repo)),
        "repos": sorted({name for each in request.summaries for name in _repos(each)}),
        "spent": {unit: sum(each["spent"][unit] for each in of_repo if each["spent"]) for unit in ("usd", "tokens")},
        "hosts": read_hosts(request.home.path),
        "notice": sandbox_notice(request.home.path),
    }
    return Page("overview", "Features", values, ticks=any(each["state"] == "running" for each in found.shown))


def _group(summary: FeatureSummary) -> str:
    return "needs-you" if summary["state"] in RESTING else summary["state"]


def _in_order(summaries: list[FeatureSummary]) -> list[FeatureSummary]:
    """The newest first, by when they were made, so that no row jumps about as it runs."""
    newest = sorted(summaries, key=lambda each: each["created"] or "", reverse=True)
    order = (*RESTING, *GROUPS)
    return sorted(newest, key=lambda each: order.index(each["state"]))


def _repos(summary: FeatureSummary) -> list[str]:
    return [repo["name"] for repo in summary["repos"]]


def _words(summary: FeatureSummary) -> str:
    own = [summary[key] for key in ("name", "state", "flow", "phase", "brief", "reason")]
    steps = [step[key] for step in summary["open"] for key in ("task", "step", "reason", "waits_for")]
    return " ".join(filter(None, [*own, *steps, *_repos(summary)]))


def _row(request: PageRequest, summary: FeatureSummary) -> OverviewRow:
    step, attempts = most_urgent_step(summary), FeatureFolder(request.home.features / summary["name"]).attempts
    doing = doing_now(attempts / attempt_path(step)) if step and step["state"] == "running" else ""
    return {**summary, "step": step, "doing": doing, "share": share_done(summary)}
