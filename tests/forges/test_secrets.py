"""No push takes a secret to the remote."""

import re
from dataclasses import replace

import pytest

from bondsmith.forges.port import Refused
from bondsmith.gather.forges import remotes_of
from tests.support.repos import git, make_repo
from tests.support.shipping import Shipping, bare_remote_of

pytestmark = pytest.mark.anyio
KNOWN, SHAPED, OLD = "made-up-0123456789", "ghp_" + "aB3dE6gH9jK2mN5pQ8" * 2, "ghp_" + "zY7xW4vU1tS8rQ5pN2" * 2


@pytest.fixture
async def notes(tmp_path):
    shipping = Shipping(tmp_path)
    shipping.env["PAY_SECRET"] = KNOWN
    await shipping.add(bare_remote_of(make_repo(tmp_path / "notes", {"fixture": f"{OLD}\n"})))
    return shipping


async def push(shipping, *allowed):
    sources = shipping.sources
    remote = await remotes_of(replace(sources, scope=sources.scope.but(allowed=allowed))).require("notes")
    await remote.push(shipping.commits["notes"].head, "any-branch")


@pytest.mark.parametrize(
    ("changes", "title", "place"),
    [
        ([{"a.py": f"\nKEY = '{KNOWN}'"}], "Add", "a.py:2 in commit"),
        ([{"a.py": SHAPED}, {"a.py": "gone"}], "Add", "a.py:1 in commit"),
        ([{"a.bin": f"\0\0{KNOWN}", ".gitattributes": "* -diff"}], "Add", "a.bin:1 in commit"),
        ([{f"cache/{KNOWN}.txt": ""}], "Add", "the name of cache/[redacted].txt"),
        ([{"a.py": ""}], f"Add\n\nIt uses {KNOWN}.", "line 3 of the message"),
    ],
)
async def test_a_secret_anywhere_in_the_history_holds_the_push(notes, tmp_path, changes, title, place):
    for files in changes:
        await notes.change("notes", files, title=title)
    with pytest.raises(Refused, match=re.escape(place)) as held:
        await notes.run("ship")
    assert KNOWN not in str(held.value) and SHAPED not in str(held.value)
    assert git(tmp_path / "notes.git", "for-each-ref", "--format=%(refname)") == "refs/heads/main"


async def test_a_secret_that_only_a_merge_adds_holds_it_too(notes):
    base = notes.commits["notes"].head
    side = await notes.change("notes", {"a": "1"})
    other = await notes.change("notes", {"b": "1"}, parents=[base])
    await notes.change("notes", {"c": KNOWN}, parents=[other, side])
    with pytest.raises(Refused, match="c:1"):
        await push(notes)


async def test_a_key_that_the_base_has_does_not_count_even_in_another_file(notes, tmp_path):
    head = await notes.change("notes", {"fixture": f"more\n{OLD}\n", "copy": OLD})
    await push(notes)
    assert git(tmp_path / "notes.git", "rev-parse", "any-branch") == head


async def test_the_user_can_allow_a_made_up_key_and_that_excuses_no_other(notes, tmp_path):
    await notes.change("notes", {"a.py": SHAPED})
    with pytest.raises(Refused) as held:
        await push(notes, "a.py")
    [word] = re.findall(r"secret:\S+@\w+", held.value.fix)
    head = await notes.change("notes", {"a.py": f"{SHAPED}\nmore"})
    await push(notes, word)
    await notes.change("notes", {"a.py": f"{SHAPED}\n{KNOWN}"})
    with pytest.raises(Refused, match=r"a\.py:2"):
        await push(notes, word)
    assert git(tmp_path / "notes.git", "rev-parse", "any-branch") == head
