"""Where the money, the tokens and the time went."""

from bondsmith.ui.pages.feature_view import FeatureView
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.views.cost import cost_report
from bondsmith.views.hosts import read_hosts


def show_all(visit: PageRequest) -> Page:
    return Page("cost", "Cost", {"report": cost_report(visit.home), "hosts": read_hosts(visit.home.path)})


def show(visit: PageRequest) -> Page:
    feature = FeatureView.of(visit)
    return feature.page("cost", "Cost", report=cost_report(visit.home, feature.name), hosts=None)
