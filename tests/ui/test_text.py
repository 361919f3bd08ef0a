"""Logs, colours, Markdown and diffs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.base.errors import BadInput
from bondsmith.ui.text import diffs, logs
from bondsmith.ui.text.logs import coloured
from bondsmith.ui.text.markdown import markdown
from tests.support.repos import commit, git, make_repo

LOGS = st.lists(st.text("aé語😀 ", max_size=30), max_size=12).map("\n".join)


def text_of(window):
    return "".join(text for _, pieces in window.lines for text, _ in pieces)


@given(LOGS)
def test_windows_cover_a_log_exactly_in_both_directions(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "windows.log"
    path.write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "WINDOW_BYTES", 24)
        patch.setattr(logs, "WINDOW_LINES", 3)
        forward, backward = [logs.window_from(path, 0)], [logs.window_before(path, None)]
        while forward[-1].end < forward[-1].size:
            forward.append(logs.window_from(path, forward[-1].end))
        while backward[0].start:
            backward.insert(0, logs.window_before(path, backward[0].start))
    assert "".join(map(text_of, forward)) == "".join(map(text_of, backward)) == text.replace("\n", "")


def test_a_window_opens_at_the_start_of_a_line(tmp_path):
    (path := tmp_path / "log").write_bytes(b"one\r\ntwo \xff\nthree")
    assert logs.window_from(path, 7).lines == [(5, [("two \ufffd", "")]), (11, [("three", "")])]
    assert logs.window_from(path, 10**9).end == 16


def test_search_finds_each_match_once_across_pieces_and_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "SEARCH_BYTES", 16)
    (path := tmp_path / "log").write_text("an Error\n" * 60)
    first = logs.search(path, "ERROR", None)
    rest = logs.search(path, "ERROR", first.next)
    assert first.found + rest.found == [(9 * line + 3, "an Error") for line in range(60)]
    assert rest.next is None
    with pytest.raises(BadInput, match="1 to 500 characters"):
        logs.search(path, "", None)


@pytest.mark.parametrize(
    ("lines", "pieces"),
    [
        (["a \x1b[1;31mb\x1b[0m c"], [[("a ", ""), ("b", "bold fg1"), (" c", "")]]),
        (["\x1b[32ma", "b"], [[("a", "fg2")], [("b", "fg2")]]),
        (["\x1b[38;2;250;0;0;44ma"], [[("a", "fg1 bg4")]]),
        (["10%\r99%\r\n"], [[("99%", "")]]),
        (["\x1b]0;title\x07\x1b[2Ja\x08\u202e"], [[("a", "")]]),
        ([f"\x1b[{'1' * 5000}ma"], [[("a", "")]]),
    ],
)
def test_colours_become_classes_and_other_codes_are_dropped(lines, pieces):
    assert list(coloured(lines)) == pieces


def test_markdown_is_rendered_under_the_page_s_own_headings():
    html = markdown("# Title\n\n[a](https://example.com/a)\n\n|n|\n|-:|\n|1|")
    assert '<h3>Title</h3>\n<p><a href="https://example.com/a">a</a></p>' in html
    assert '<td class="text-align-right">1</td>' in html


@pytest.mark.parametrize(
    "text",
    ["<script>1</script>", "[a](javascript:1)", "[a](/api/raw/x)", "[a](//example.com)", "![a](data:image/png;x)"],
)
def test_markdown_makes_no_markup_of_its_own(text):
    assert markdown(text).removeprefix("<p>").count("<") == 1


def test_markdown_loads_no_image():
    assert "<img" not in markdown("![a](https://example.com/a.png)")


def test_a_diff_from_git_has_its_files_and_line_numbers(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a.py": "one\ntwo\n", "old": "same\n" * 9})
    commit(repo, {"a.py": b"one\n2\r3", "old": None, "new name": "same\n" * 9, "logo": b"\0\1"})
    git(repo, "diff", "HEAD~", f"--output={tmp_path / 'diff.patch'}")
    changed, *others = diffs.read_diff(tmp_path / "diff.patch")
    assert changed.lines[1:4] == [("kept", 1, 1, "one"), ("removed", 2, None, "two"), ("added", None, 2, "2\r3")]
    assert [(each.path, each.note) for each in others] == [("logo", "new, binary"), ("new name", "renamed from old")]


@pytest.mark.parametrize("text", ["@@ -1 +1 @@\n", "--- a\n+++ b\n@@ -0,0 +1,5000 @@\n" + "+\n" * 5000], ids=len)
def test_a_torn_or_very_long_diff_is_left_to_the_log_view(tmp_path, text):
    (tmp_path / "diff.patch").write_text(text)
    assert diffs.read_diff(tmp_path / "diff.patch") is None
