"""What has happened so far: a Feature's timeline and its events, and what it all cost."""

import time

from bondsmith.home.sessions import sessions_of
from bondsmith.ui.charts.timeline import Scale, slot_use, spans_of, staircase, totals
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.page import Page, PageRequest, listing
from bondsmith.views.amounts import seconds_of
from bondsmith.views.cost import cost_report
from bondsmith.views.hosts import read_hosts
from bondsmith.views.steps import details, log_line


def show_timeline(request: PageRequest) -> Page:
    feature = FeatureView(request)
    updated = feature.status["updated"]
    end = seconds_of(updated) if updated and feature.status["state"] != "running" else time.time()
    lanes = spans_of(feature.events, end)
    spans = [span for lane in lanes.values() for span in lane]
    if not spans:
        return feature.page("timeline", "Timeline", lanes={})
    scale = Scale.of(spans)
    sessions = (each.record for each in sessions_of(feature.folder))
    slots = {kind: staircase(used, scale) for kind, used in slot_use(sessions, feature.events).items() if used}
    return feature.page("timeline", "Timeline", lanes=lanes, scale=scale, slots=slots, totals=totals(spans))


def show_events(request: PageRequest) -> Page:
    feature = FeatureView(request)
    found = listing(request, reversed(feature.events), log_line)
    return feature.page("events", "Events", found=found, details=details)


def show_all_costs(request: PageRequest) -> Page:
    return Page("cost", "Cost", {"report": cost_report(request.home), "hosts": read_hosts(request.home.path)})


def show_cost(request: PageRequest) -> Page:
    feature = FeatureView(request)
    return feature.page("cost", "Cost", report=cost_report(request.home, feature.name), hosts=None)
