"""Finds the issue that `--issue` names, and writes an issue down for a prompt."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.text import quoted
from bondsmith.config.settings import Settings
from bondsmith.facts.forges import Comment, Issue
from bondsmith.forges.markdown import clipped
from bondsmith.forges.remote import site_of
from bondsmith.forges.sites import Site, find_site
from bondsmith.git.origin import Origin

MAX_REF_LENGTH = 2000
MAX_TEXT_LENGTH = 30_000  # of one body or comment
MAX_COMMENTS_LENGTH = 120_000
_NUMBER = r"(?P<number>[1-9][0-9]{0,9})"
_SHORT = re.compile(rf"(?:(?P<repo>[^#:]*)#)?{_NUMBER}")
_LONG = re.compile(rf"(?P<repo>https?://[^?#]+)/issues/{_NUMBER}/?(?:[?#].*)?")
_ADD_A_FORGE = (
    "describe its forge in a [forges.NAME] table of the home's config.toml, or give the text as --doc issue.md"
)


@dataclass(frozen=True)
class IssueRef:
    site: Site
    number: int

    @property
    def url(self) -> str:
        return f"{self.site.url}/issues/{self.number}"


async def locate(ref: str, origins: Mapping[str, str], settings: Settings, env: Mapping[str, str]) -> IssueRef:
    """From 12, #12, REPO#12, OWNER/REPO#12 or a URL. No server is asked."""
    ref = ref.strip() if len(ref) <= MAX_REF_LENGTH else ""
    if _LONG.fullmatch(ref):
        return at_url(ref, settings, env)
    if not (short := _SHORT.fullmatch(ref)):
        raise BadInput("names no issue", where="--issue", fix="give its number, REPO#NUMBER, or its URL")
    sites = {name: site for name, origin in origins.items() if (site := await site_of(origin, settings, env))}
    return IssueRef(_site_named(short["repo"] or "", short["number"], sites), int(short["number"]))


def at_url(url: str, settings: Settings, env: Mapping[str, str]) -> IssueRef:
    long = _LONG.fullmatch(url)
    if not long or not (site := find_site(long["repo"], settings, env)):
        raise BadInput("is no issue on a known forge", where=Origin.parse(url).location, fix=_ADD_A_FORGE)
    return IssueRef(site, int(long["number"]))


def _site_named(name: str, number: str, sites: Mapping[str, Site]) -> Site:
    if not sites:
        raise BadInput("no repo of the Feature is on a known forge", where="--issue", fix=_ADD_A_FORGE)
    if not name and len(sites) > 1:
        fix = f"write {' or '.join(f'{repo}#{number}' for repo in sites)}"
        raise BadInput(f"issue {number} could be in several repos", where="--issue", fix=fix)
    known = {**{site.slug: site for site in sites.values()}, **sites}
    if found := next((site for each, site in known.items() if name.casefold() in ("", each.casefold())), None):
        return found
    fix = f"{nearest(name, known)} For another repo's issue, give its URL"
    raise BadInput(f"the Feature has no repo {name!r} on a forge", where="--issue", fix=fix)


def by(comment: Comment) -> str:
    return f"{comment.author} (no member of the repo)" if comment.outsider else comment.author


def as_document(issue: Issue, comments: Sequence[Comment]) -> str:
    """Each text is fenced, so that none can pass for another person's."""
    parts = [f"# Issue {issue.number}, by {issue.author}\n\n{issue.url}", _quote(f"{issue.title}\n\n{issue.body}")]
    said = [f"## Comment by {by(comment)}\n\n{_quote(comment.body)}" for comment in comments]
    return "\n\n".join([*parts, *_both_ends(said)]) + "\n"


def _quote(text: str) -> str:
    return quoted(clipped(text, MAX_TEXT_LENGTH))


def _both_ends(said: list[str]) -> list[str]:
    """Of a long thread, the start and the end say the most."""
    size = 0
    kept: set[int] = set()
    for index in sorted(range(len(said)), key=lambda index: min(index, len(said) - 1 - index)):
        if (size := size + len(said[index])) > MAX_COMMENTS_LENGTH:
            gap = f"## {len(said) - len(kept)} more comments are on the forge"
            return [said[i] if i in kept else gap for i in sorted({*kept, index})]
        kept.add(index)
    return said
