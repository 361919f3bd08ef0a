"""Where an edit may go, and applying and undoing it there, with no Driver."""

import json
import shutil
from types import SimpleNamespace

import pytest

from bondsmith.base.event_loop import run_async
from bondsmith.base.redaction import Redactor
from bondsmith.config.settings import Routing, load_settings
from bondsmith.facts.scope import Scope
from bondsmith.features.improve.editable import find_editable
from bondsmith.flow.folders import search_path
from bondsmith.flow.loading import load_with_folders
from bondsmith.forges.remote import Remotes
from bondsmith.home.paths import Home
from bondsmith.learning import applied
from bondsmith.learning.changes import Changed
from bondsmith.review.trial import Proposal, Trial, TrialRecords
from tests.support.github import fake_github
from tests.support.repos import commit, git, make_repo, write
from tests.support.runs import WORK
from tests.support.shipping import Shipping, bare_remote_of

CONFIG = '[gates.lint]  # quick\nrun = "true"\n'
OWN_FLOW = {"format": 1, "name": "own", "phases": [{"name": "implement", "each": "task", "steps": [WORK]}]}
HINT = {"kind": "prompt", "prompt": "quick/green.md", "text": "A hint."}
LESSON = {"kind": "lesson", "title": "Commit", "text": "A lesson."}
ALONE = {"kind": "config", "repo": "shop", "gate": "lint", "turn_on": "exclusive"}


class Owner:
    def __init__(self, folder, forge=None):
        files = {"flows/own/flow.json": json.dumps(OWN_FLOW), "flows/own/prompt.md": "Work.\n", "config.toml": CONFIG}
        self.repo = (forge.repo if forge else make_repo)(
            folder / "shop", {f".bondsmith/{name}": text for name, text in files.items()}
        )
        self.remote, shipping = None if forge else bare_remote_of(self.repo), Shipping(folder, forge)
        run_async(shipping.add, self.repo)
        self.home, self.env, self.stores = shipping.home, shipping.env, shipping.stores
        repo = shipping.repos["shop"].but(config_source=".bondsmith/config.toml at 1234")
        self.scope = Scope(feature="r", repos={"shop": repo}, commits=shipping.commits)
        self.remotes = Remotes(self.scope, self.stores, shipping.settings, self.env, print, lambda: Redactor({}))
        write(self.home.path, {"config.toml": 'launcher = "claude-code"\n'})

    @property
    def settings(self):
        return load_settings(self.home.settings)

    def load(self, name):
        return load_with_folders(name, search_path(self.home.flows, [self.repo]))

    def editable(self, flow="feature"):
        plan, (loaded, folders) = SimpleNamespace(routing=Routing(), repos=self.scope.repos), self.load(flow)
        original = SimpleNamespace(
            phase="implement", plan=plan, start=SimpleNamespace(task=SimpleNamespace(repo="shop"))
        )
        task = SimpleNamespace(original=original, flow=loaded, folders=folders)
        return find_editable(self, [task], [])

    def apply(self, edit, editable):
        records = TrialRecords(Trial(id="t", found="", sessions={"s": ""}, editable=editable), {})
        text = json.dumps({"edits": [{"id": "e", "why": "So.", "sessions": ["s"], **edit}]})
        proposal = Proposal(records, {"edits.json": text}, self.scope)
        return run_async(applied.apply, self.home, self.remotes, proposal, *proposal.edits)

    def undo(self, record):
        return run_async(applied.undo, self.home, self.remotes, record)

    def has(self, flow, text):
        return sum(each.count(text) for each in self.load(flow)[0].prompts.values())


@pytest.fixture
def owner(tmp_path):
    return Owner(tmp_path)


def test_nothing_of_a_reviewers_and_no_other_launchers_model_can_be_edited(owner):
    settings = """
        launcher = "claude-code"
        model = "small"
        roles.planner.model = "large"
        roles.explorer = { launcher = "codex", model = "theirs" }
        roles.triager.model = "elsewhere/large"
    """
    write(owner.home.path, {"config.toml": settings})
    found = owner.editable()
    assert {"quick/green.md", "quick/code.md", "quick/red.md"} <= found.prompts.keys()
    assert not [name for name in found.prompts if "review" in name or "triage" in name or "feature/" in name]
    assert found.lesson_roles == tuple(found.routes) == ("implementer", "tester")
    assert found.routes["tester"].known == ("large", "small")


def test_a_prompt_that_leads_out_of_its_flow_or_is_only_borrowed_cannot_be_edited(owner):
    write(
        owner.home.flows, {"quick/flow.json": json.dumps({"format": 1, "name": "quick", "phases": ["quick/implement"]})}
    )
    write(owner.home.flows, {"linked/flow.json": json.dumps(OWN_FLOW)})
    (owner.home.flows / "linked/prompt.md").symlink_to(owner.home.settings)
    assert owner.editable("quick").prompts == owner.editable("linked").prompts == {}


def test_the_copy_of_a_shipped_flow_serves_its_borrowers_and_goes_with_its_last_edit(owner):
    first = owner.apply(HINT, owner.editable())
    second = owner.apply(HINT | {"text": "Another."}, owner.editable())
    assert [owner.has(flow, "A hint.") for flow in ("quick", "feature", "address-issue")] == [1, 1, 1]
    owner.undo(first)
    assert (owner.has("feature", "A hint."), owner.has("feature", "Another.")) == (0, 1)
    owner.undo(second)
    assert not list(owner.home.flows.iterdir())


def test_a_copy_of_the_home_undoes_its_own_edits_and_leaves_the_first_home_alone(owner, tmp_path):
    records = [owner.apply(each, owner.editable()) for each in (HINT, HINT | {"text": "Another."}, LESSON)]
    first = owner.home
    owner.home = Home(shutil.copytree(first.path, tmp_path / "copy"))
    for each in records:
        owner.undo(each)
    assert not [*owner.home.flows.iterdir(), *owner.home.knowledge.iterdir()]
    owner.home = first
    assert owner.has("quick", "A hint.") == owner.has("quick", "Another.") == 1 and (first.knowledge / "e.md").exists()


def test_a_copy_stays_once_the_user_has_changed_it(owner):
    record = owner.apply(HINT, owner.editable())
    write(owner.home.flows, {"quick/code.md": "Mine."})
    owner.undo(record)
    assert (owner.has("quick", "A hint."), owner.has("quick", "Mine.")) == (0, 1)


@pytest.mark.parametrize("saves", [1, 2])
def test_after_a_kill_an_edit_is_made_once_and_after_an_undo_not_again(owner, monkeypatch, saves):
    editable, save, calls = owner.editable(), applied._saved, []

    def killed(home, record):
        calls.append(save(home, record) if not calls else record)
        if len(calls) == saves:
            raise OSError("killed")
        return record

    with monkeypatch.context() as patch, pytest.raises(OSError, match="killed"):
        patch.setattr(applied, "_saved", killed)
        owner.apply(HINT, editable)
    record = owner.apply(HINT, editable)
    assert owner.apply(HINT, editable) == record and owner.has("quick", "A hint.") == 1
    owner.undo(record)
    assert owner.apply(HINT, editable).state == "undone" and not owner.has("quick", "A hint.")


def test_settings_that_are_a_link_stay_one_with_their_mode(owner, tmp_path):
    write(tmp_path, {"dotfile": 'launcher = "claude-code"\nroles.planner.model = "large"\n', "home/config.toml": None})
    (tmp_path / "dotfile").chmod(0o640)
    owner.home.settings.symlink_to(tmp_path / "dotfile")
    owner.apply({"kind": "route", "role": "tester", "models": ["large"]}, owner.editable())
    assert owner.settings.roles["tester"].model == "large"
    assert owner.home.settings.is_symlink() and owner.home.settings.stat().st_mode & 0o777 == 0o640


def test_a_repos_own_prompt_is_proposed_and_withdrawn_unless_someone_has_built_on_it(owner):
    record = owner.apply(HINT | {"prompt": "own/prompt.md"}, owner.editable("own"))
    assert "A hint." in git(owner.remote, "show", f"{record.branch}:{record.file}") and not owner.has("own", "A hint.")
    git(owner.remote, "branch", "-f", record.branch, "main")
    with pytest.raises(Changed, match="someone else"):
        owner.undo(record)
    git(owner.remote, "branch", "-f", record.branch, record.commit)
    owner.undo(record)
    assert git(owner.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_merged_config_is_reversed_by_a_proposal_that_keeps_later_changes(owner):
    record = owner.apply(ALONE, owner.editable())
    git(owner.repo, "pull", "-q", "--ff-only", "origin", record.branch)
    commit(owner.repo, {record.file: f"# Later\n{CONFIG}exclusive = true\n"})
    git(owner.repo, "push", "-q", "origin", "main")
    assert owner.undo(record) == owner.undo(record)
    assert git(owner.remote, "show", f"{record.branch}-undo:{record.file}") == f"# Later\n{CONFIG}".strip()


def test_on_a_forge_it_is_one_pull_request_that_says_what_was_measured(tmp_path):
    with fake_github(tmp_path / "github") as github:
        owner, shop = Owner(tmp_path, github), github.repos["shop"]
        record = owner.apply(ALONE, owner.editable())
        applied._saved(owner.home, record.but(state="begun"))  # as after a kill
        assert owner.apply(ALONE, owner.editable()) == record
        (pull,) = shop.pulls()
        assert record.where(owner.home) == pull["html_url"] and "Not measured" in pull["body"]
        owner.undo(record)
        assert not shop.tip(record.branch)


def test_no_config_is_proposed_to_a_remote_that_lacks_the_users_own(owner):
    editable = owner.editable()
    commit(owner.repo, {".bondsmith/config.toml": None})
    git(owner.repo, "push", "-q", "origin", "main")
    with pytest.raises(Changed):
        owner.apply(ALONE, editable)
