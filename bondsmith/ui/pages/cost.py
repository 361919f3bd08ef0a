"""Where the money, the tokens and the time went."""

from bondsmith.hosts.published import read_hosts
from bondsmith.insight.cost import cost_report
from bondsmith.ui.pages.dossier import Dossier
from bondsmith.ui.pages.page import Page, Visit


def show_all(visit: Visit) -> Page:
    return Page("cost", "Cost", {"report": cost_report(visit.home), "hosts": read_hosts(visit.home.path)})


def show(visit: Visit) -> Page:
    feature = Dossier.of(visit)
    return feature.page("cost", "Cost", report=cost_report(visit.home, feature.name), hosts=None)
