import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from bondsmith.base.errors import BadInput
from bondsmith.cli.main import bondsmith
from bondsmith.facts.scope import Commits
from bondsmith.features.prompt import knowledge_for
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.learning.knowledge import PROMPT_LIMIT, Fit, add_entry, read_entries, select
from bondsmith.learning.reviews import remember
from bondsmith.review.history import PastReview
from tests.support.repos import commit, git, make_repo, write
from tests.support.reviews import finding, scope_of

ENTRY = "---\nroles: reviewer\nfiles: ['*.py']\ntypes: [Bug]\nsince: 2026-03-01\n---\n# Céntimos\n\nUse whole cents.\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BONDSMITH_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("VISUAL", raising=False)
    return Home.find()


def knowledge(*args):
    return CliRunner().invoke(bondsmith, ["knowledge", *args], catch_exceptions=False).output


def entry(front, text="Text."):
    return f"---\n{front}\n---\n{text}"


def chosen(home, role="reviewer", files=("shop/cart.py",)):
    return [each.id for each in select(read_entries(home), scope_of().repos.values(), role, files)]


@pytest.mark.parametrize(
    "saved",
    [ENTRY.encode("utf-8-sig"), ENTRY.encode("utf-16"), ENTRY.replace("\n", "\r\n").encode(), f"\n{ENTRY}".encode()],
    ids=["bom", "utf-16", "crlf", "blank line"],
)
def test_an_entry_is_read_however_it_was_saved(home, saved):
    write(home.knowledge, {"a.md": ENTRY, "b.MD": saved})
    clean, other = read_entries(home)
    assert (clean.title, clean.fit.roles, clean.fit.types) == ("Céntimos", ("reviewer",), ("bug",))
    assert (other.fit, other.text) == (clean.fit, clean.text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (entry("role: reviewer"), "did you mean 'roles'"),
        (entry("roles: a\nfiles: *.py"), "line 3: its front matter is not YAML"),
        (entry("a: &a [x]\nfiles: *a"), "has an alias"),
        (entry("types: [bugs]"), "did you mean 'bug'"),
        (entry("since: last week"), "since"),
        (entry("- a list"), "is not a table"),
        (entry("roles: a\nroles: b"), "roles twice"),
        ("---\nroles: reviewer\n# Title", "close it with a line of ---"),
    ],
)
def test_a_bad_entry_names_the_file_and_the_cause(home, text, said):
    write(home.knowledge, {"bad.md": text})
    with pytest.raises(BadInput, match=r"bad\.md") as refusal:
        read_entries(home)
    assert said in str(refusal.value)


def test_entries_are_chosen_by_repo_role_and_files_narrowest_first(home):
    entries = {
        "anywhere.md": "Plain Markdown.",
        "empty.md": "",
        "origin.md": entry("repos: /repos/shop"),
        "other-repo.md": entry("repos: [web, /elsewhere/shop]"),
        "role.md": entry("roles: [Reviewer]"),
        "files.md": entry("repos: shop\nfiles: shop/"),
    }
    write(home.knowledge, entries)
    assert chosen(home) == ["files", "origin", "role", "anywhere"]
    assert chosen(home, "tester", ["README.md"]) == ["origin", "anywhere"]


def test_a_prompt_takes_the_newest_whole_entries_that_fit_its_limit(home):
    sizes = {1: 10, 2: PROMPT_LIMIT // 2, 3: PROMPT_LIMIT // 2 + 1, 4: PROMPT_LIMIT + 1}
    write(home.knowledge, {f"{day}.md": entry(f"since: 2026-01-0{day}", "x" * size) for day, size in sizes.items()})
    assert chosen(home) == ["3", "1"]
    assert "goes into no prompt" in knowledge("show", "4")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("goal", "read_only", "expected"),
    [("Do it.", True, {"tax"}), ("Do it.", False, {"cart", "tax", "web"}), ("Fix cart.py.", False, {"cart", "tax"})],
)
async def test_the_files_of_a_step_are_those_changed_or_named(home, tmp_path, goal, read_only, expected):
    repo = make_repo(tmp_path / "shop", {"shop/cart.py": "", "web/page.js": ""})
    base, head = git(repo, "rev-parse", "HEAD"), commit(repo, {"shop/tax.py": ""})
    store = await Store.open(home, str(repo))
    await store.fetch(head, {})
    patterns = {"cart": "cart.py", "tax": "tax.py", "web": "web/", "go": "'*.go'"}
    write(home.knowledge, {f"{id}.md": entry(f"files: {files}", f"About {id}.") for id, files in patterns.items()})
    scope = scope_of().but(commits={"shop": Commits(base=base, head=head, start=head)})
    sources = SimpleNamespace(home=home, scope=scope.but(task=scope.task.but(goal=goal)), stores={"shop": store})
    assert {entry.id for entry in knowledge_for(sources, "any", read_only)} == expected


def test_adding_an_entry_can_be_repeated_and_loses_no_words(home):
    for text in ("First.", "First.", "Second."):
        add_entry(home, "cents", Fit(files=("*.py",)), "Cents", text)
    (stored,) = read_entries(home)
    assert (stored.fit.files, stored.text.count("First."), stored.text.count("Second.")) == (("*.py",), 1, 1)


@pytest.mark.parametrize(
    ("since", "said"),
    [
        ([1, 0, 0], "rarer (3 in 2 reviews before, 1 in 3 reviews since)"),
        ([2], "more common"),
        ([3, 0], "unchanged"),
        ([], "too early to tell"),
    ],
)
def test_the_list_says_whether_a_kind_of_finding_has_become_rarer(home, since, said):
    write(home.knowledge, {"cents.md": ENTRY})
    for month, counts in ((2, [2, 1]), (4, since)):
        for day, bugs in enumerate(counts, 1):
            others = [finding("style"), finding("elsewhere", "bug", file="page.js")]
            findings = [*others, *(finding(f"f{n}", "bug") for n in range(bugs))]
            where = {"feature": "f", "task": "t1", "repo": "shop", "origin": "/repos/shop"}
            remember(
                home, PastReview(**where, time=datetime(2026, month, day, tzinfo=UTC), findings=findings, units=())
            )
    assert f"bug Findings: {said}" in knowledge()
    assert json.loads(knowledge("list", "--json"))[0]["trends"][0]["before"] == {"findings": 3, "reviews": 2}


def test_entries_are_written_and_edited_in_the_users_editor(home, monkeypatch):
    monkeypatch.setenv("EDITOR", "true")
    assert "Nothing was saved" in knowledge("edit", "money-in-cents")
    assert "No entries yet" in knowledge()
    for change in ("s/A title/Cents/", "s/What to do/Use cents/"):
        monkeypatch.setenv("EDITOR", f"sed -i.old '{change}'")
        assert "Saved" in knowledge("edit", "money-in-cents")
    assert "### Cents\n\nUse cents" in knowledge("show", "money-in-cents")
    with pytest.raises(BadInput, match="did you mean 'money-in-cents'"):
        knowledge("show", "money-in-cent")
    with pytest.raises(BadInput, match="is no name"):
        knowledge("edit", "../config")


def test_an_entrys_text_stays_text_on_the_terminal(home):
    write(home.knowledge, {"a.md": "# Ti\x1b]0;owned\x07tle\n\x1b[2JText"})
    assert "# Title\nText" in knowledge("show", "a")
