"""Fills a page's template. Every value is escaped, and loses its control characters."""

from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from bondsmith.base.text import counted, one_line, plain
from bondsmith.ui import formats, links
from bondsmith.ui.pages.page import Page, PageRequest
from bondsmith.ui.text.ansi import coloured
from bondsmith.ui.text.markdown import is_web_address, markdown
from bondsmith.ui.urgency import NEEDING, count_needing


def _as_text(value: object) -> object:
    return "" if value is None else plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("bondsmith.ui"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_as_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    {
        each.__name__: each
        for each in (
            *(formats.age, formats.clock, formats.dollars, formats.duration, formats.percent, formats.tokens),
            *(coloured, counted, markdown, one_line, quote),
        )
    }
)
_TEMPLATES.tests["web_address"] = is_web_address
_TEMPLATES.globals.update(
    feature_url=links.feature_url,
    task_url=links.task_url,
    step_url=links.step_url,
    lasted=formats.lasted,
    NEEDING=NEEDING,
)


def render(visit: PageRequest, page: Page) -> HTMLResponse:
    template = _TEMPLATES.get_template(f"{page.template}.html")
    text = template.render(page.values, visit=visit, page=page, needing=count_needing(visit.summaries))
    return HTMLResponse(text.encode(errors="replace"), page.status)
