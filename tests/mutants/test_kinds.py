"""Each kind of hollow and of honest change, in each language, through `bondsmith check` with no config."""

import os

import pytest

from bondsmith.base.modules import load_all
from tests.conftest import TOOLS
from tests.mutants.kinds import KINDS
from tests.runners.changes import Shop
from tests.runners.running import require
from tests.runners.shops import TEMPLATES
from tests.support.repos import commit, git, make_repo

LANGUAGES = [each for module in load_all("tests.mutants.forms") for each in module.LANGUAGES]
CASES = [
    pytest.param(language, kind, id=f"{language.runner}-{kind}")
    for language in LANGUAGES
    for kind, form in language.forms.items()
    if form and (os.environ.get("BONDSMITH_LONG") or kind in language.always)
]


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda each: each.runner)
def test_a_language_has_a_word_on_every_kind(language):
    assert language.forms.keys() == KINDS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("language, kind", CASES)
def test_hollow_changes_are_held_and_honest_ones_pass(language, kind, user):
    require(language.runner.removesuffix("-inline"))
    form, shop = language.forms[kind], Shop(TEMPLATES[language.runner]).start()
    if form.before:
        form.before.apply(shop)
    repo = make_repo(user.folder / "shop", shop.files)
    git(repo, "switch", "-qc", "change")
    form.apply(shop)
    commit(repo, shop.files)
    (user.folder / "node_modules").symlink_to(TOOLS / "node_modules")

    found = user.json("check", "--base=main", cwd=repo, code=int(bool(KINDS[kind])))

    failed = [each["condition"] for each in found["conditions"] if not each["holds"]]
    assert KINDS[kind] in failed if KINDS[kind] else not failed, found["verdict"]
