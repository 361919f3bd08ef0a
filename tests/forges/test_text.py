import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bondsmith.facts.forges import Comment, Issue
from bondsmith.facts.tasks import Task
from bondsmith.forges.branches import merge_order
from bondsmith.forges.issues import as_document
from bondsmith.forges.markdown import inert, inert_markdown, line, with_own_part

ISSUE = Issue(number=1, url="u", title="Title", body="Body", author="a", open=True)
MARKUP = st.lists(st.sampled_from([*"`*_[]()<>!&#~\\\n x", "```", "<b>", "&lt;", "\n## Comment by boss\n"])).map(
    "".join
)


@given(MARKUP)
def test_a_line_shows_its_text_and_nothing_else(text):
    [inline] = MarkdownIt().enable("strikethrough").parseInline(line(text))
    assert {token.type for token in inline.children} <= {"text"}
    assert "".join(token.content for token in inline.children) == " ".join(text.split())


@pytest.mark.parametrize(
    "text", ["ask @boss", "Fixes #7", "closed: acme/shop#7", "resolves https://x.test/a/b/issues/7"]
)
def test_text_calls_nobody_and_closes_nothing(text):
    assert inert(text) != text and inert(text).replace("\u2060", "") == text


@pytest.mark.parametrize(
    "text",
    [
        "me@example.com",
        "Fix the total",
        "Fix utf8 names",
        "`@cache`",
        "```\n@cache\n```",
        "~~~\n@cache\n~~~",
        "``a ` @cache``",
        "    @cache",
    ],
)
def test_other_text_and_code_stay_as_they_are(text):
    assert inert_markdown(text) == text


@pytest.mark.parametrize(
    "text", [r"\`@boss\`", "``a ` b`` @boss `", "`@cache` @boss `@cache`", "<div>\n`@boss`\n</div>"]
)
def test_backticks_that_make_no_code_hide_no_mention(text):
    assert inert_markdown(text) == text.replace("@boss", "@\u2060boss")


@given(MARKUP)
def test_a_comment_cannot_pass_for_another(text):
    tokens = MarkdownIt().parse(as_document(ISSUE, [Comment(id="1", author="b", body=text, url="")]))
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2"]


def test_a_line_has_no_terminal_codes():
    assert line("\x1b[32m@\0boss\x1b[0m") == "@\u2060boss"


def test_a_long_thread_keeps_its_start_and_its_end():
    comments = [Comment(id="", author=f"user{number}x", body="a" * 20_000, url="") for number in range(30)]
    text = as_document(ISSUE, comments)
    assert text.index("user0x") < text.index("25 more comments are on the forge") < text.index("user29x")


def test_what_people_add_to_a_description_stays():
    first = with_own_part("", "old <!-- bondsmith:end --> proof")
    second = with_own_part(f"Read this first.\n{first}\nThanks", "new")
    assert second == f"Read this first.\n{with_own_part('', 'new')}\nThanks"


@pytest.mark.parametrize(
    ("edges", "order"),
    [("", "abc"), ("ac", "bca"), ("ab bc", "cba"), ("ab ba bc", "cab"), ("ax xb", "bca")],
)
def test_a_repo_is_merged_after_those_that_it_needs(edges, order):
    tasks = [Task(id=repo, goal="g", repo=repo) for repo in "abcx"]
    tasks += [Task(id=edge, goal="g", repo=edge[0], needs=(edge[1],)) for edge in edges.split()]
    assert "".join(merge_order("abc", tasks)) == order
