import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from bondsmith.verbs.rules import markdown
from bondsmith.verbs.rules.markdown import RepoPathIndex, criteria, first_line, section, split_title, worded_criteria
from tests.support.reviews import scope_of, verdict_on

SECTIONS = {
    "with subsections": ("## Root cause\nhere\n### More\nand here\n## Fix\nnot here", "here\nand here"),
    "empty": ("## Cause\n\n## Fix\ntext", ""),
    "part of a word": ("## Because\ntext", ""),
    "the title": ("# The cause is unknown\ntext", ""),
    "underlined": ("Cause\n-----\nhere\n\nFix\n---\nnot here", "here"),
    "underlined over two lines": ("The root\ncause\n-----\nhere", "here"),
    "underlined and empty": ("Cause\n-----\n\nFix\n---\ntext", ""),
    "an underlined title": ("Cause\n=====\ntext", ""),
    "ended by an underlined title": ("## Cause\nhere\n\nAppendix\n========\nnot here", "here"),
    "closing #s": ("## Cause ##\nhere\n## Fix ##\nnot here", "here"),
    "ended by an empty heading": ("## Cause\n##\ntext", ""),
    "no space": ("##Cause\ntext", ""),
    "a comment in a fence": ("## Cause\n```sh\n# a comment\n```\n", "```sh\n# a comment\n```"),
    "in a fence": ("```\n## Cause\ntext\n```", ""),
    "underlined in a fence": ("~~~\nCause\n-----\ntext\n~~~", ""),
    "in a fence in a fence": ("````\n```\n## Cause\ntext\n```\n````", ""),
    "in a fence that has an opening line in it": ("```\n```sh\n## Cause\ntext\n```", ""),
    "in a fence that is never closed": ("```\n## Cause\ntext", ""),
    "after a span of code": ("```x``` is code\n## Cause\nhere", "here"),
    "in indented code": ("    ## Cause\n    text", ""),
    "in a quotation": ("> ## Cause\n> text", ""),
    "in an HTML comment": ("<!--\n\n## Cause\ntext\n\n-->", ""),
    "in a heading's HTML comment": ("## Fix <!-- cause -->\ntext", ""),
    "not ended in an HTML comment": ("## Cause\n<!--\n## Fix\n-->\nhere", "here"),
    "only an HTML comment": ("## Cause\n<!-- Say what it is. -->\n", ""),
    "only a rule": ("## Cause\n\n---\n\n## Fix\ntext", ""),
    "in front matter": ("---\ncause: none\n---\ntext", ""),
    "a comment in front matter": ("---\n## Cause\ntitle: x\n\n---\ntext", ""),
    "after front matter": ("---\ntitle: x\n---\nCause\n---\nhere", "here"),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(("text", "found"), SECTIONS.values(), ids=SECTIONS)
def test_a_section_is_the_text_under_its_heading(text, found, newline):
    assert section(text.replace("\n", newline), "Cause") == found


def test_has_section_holds_for_an_underlined_heading():
    documents = {"notes.md": "Cause\n-----\nA typo.\n"}
    assert verdict_on("has_section: notes.md,Cause", documents, scope_of()).holds


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("The acceptance criteria\n---\n1. Sums.\n\nAssumptions\n---\n2. None.\n", [1]),
        ("## Acceptance criteria\r\n1. Sums.\r\n<!--\r\n2. Rounds.\r\n-->\r\n", [1]),
        ("## Acceptance criteria ##\n### 1. Sums\n### 2. Rounds\n", [1, 2]),
        ("## Acceptance criteria\n1. Sums.\n## More acceptance criteria\n2. Rounds.\n", [1, 2]),
        ("<!--\n## Acceptance criteria\n-->\n1. Sums.\n", []),
    ],
)
def test_criteria_are_those_that_a_reader_sees(text, numbers):
    assert criteria(text) == numbers


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("See src/__init__.py and ``src/a.py``", ["src/__init__.py", "src/a.py"]),
        ("<!-- `src/a.py` -->\n\nand <!-- src/b.py --> `src/c.py`", ["src/c.py"]),
        ("<details>\n`src/a.py`\n</details>", ["src/a.py"]),
        ("- A list\n  ~~~\n  src/a.py\n  ~~~\n\n[cart]: src/b.py", ["src/b.py"]),
    ],
)
def test_citations_are_those_that_a_reader_sees(text, cited):
    assert RepoPathIndex(["src/cart.py"]).cited(text) == cited


@pytest.mark.parametrize("opening", ["# Totals", "# Totals #", "Totals\n======", "---\nkind: bug\n---\n# Totals"])
def test_a_title_is_split_from_the_rest(opening):
    assert split_title(f"{opening}\n\nThey are wrong.") == ("Totals", "They are wrong.")


def test_only_a_heading_loses_its_hashes():
    assert [first_line(text) for text in ("\n## Totals ##\nmore", "#12 is back", "")] == ["Totals", "#12 is back", ""]
    assert split_title("## Cause\ntext") == ("", "## Cause\ntext")


def test_threads_read_their_first_documents_at_the_same_moment():
    def read(module):
        start.wait()
        return module["section"]("# Title\n## Cause\nhere", "cause")

    start, interval = Barrier(6), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(6) as threads:
            for _ in range(300):
                module = runpy.run_path(markdown.__file__)  # as in a new process
                module["_parser"](inline=False)  # one thread has got this far
                assert set(threads.map(read, [module] * 6)) == {"here"}
    finally:
        sys.setswitchinterval(interval)


def test_a_criterion_s_words_take_in_what_goes_on_from_it_and_no_later_text():
    text = "## Acceptance criteria\n1. One\nand more.\n\n   1. Nested.\n2. Two.\n\nA remark.\n## Other\n3. No.\n"
    assert worded_criteria(text) == [(1, ["One", "and", "more.", "1.", "Nested."]), (2, ["Two."])]
