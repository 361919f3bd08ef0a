"""What has happened in a Feature: drawn against time, and as its events."""

import time

from bondsmith.home.sessions import sessions_of
from bondsmith.ui.charts.spans import slot_use, spans_of, totals
from bondsmith.ui.charts.timeline import Scale, staircase
from bondsmith.ui.formats import seconds_of
from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.listing import listing
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.views.event_text import details, log_line


def show_timeline(visit: PageRequest) -> Page:
    feature = FeatureView.of(visit)
    end = time.time() if feature.status["state"] == "running" else seconds_of(feature.status["updated"])
    lanes = spans_of(feature.events, end)
    spans = [span for lane in lanes.values() for span in lane]
    if not spans:
        return feature.page("timeline", "Timeline", lanes={})
    scale = Scale.of(spans)
    sessions = (each.record for each in sessions_of(feature.folder))
    slots = {name: staircase(used, scale) for name, used in slot_use(sessions, feature.events).items() if used}
    return feature.page("timeline", "Timeline", lanes=lanes, scale=scale, slots=slots, totals=totals(spans))


def show_events(visit: PageRequest) -> Page:
    feature = FeatureView.of(visit)
    found = listing(visit, reversed(feature.events), log_line)
    return feature.page("events", "Events", found=found, details=details)
