import json

import pytest

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.base.locks import holding
from bondsmith.home.journal import Journal
from bondsmith.home.paths import Home
from bondsmith.home.sealed import Damaged
from bondsmith.views import status
from tests.support.driver import WORKER, World, each_task, step, task


class Stored(World):
    """Saves each transition, as an actor does."""

    def __init__(self, home, name="f"):
        phase = each_task(step("green", worker=WORKER), step("prove", attempts=2, retry_from="green"), step("last"))
        super().__init__(phase, tasks=[task("t1"), task("t2", "t1")])
        self.home, self.folder, self.state = home, home.folder_for(name), self.state.but(name=name)
        self.journal, self.failing = Journal(home, self.folder), {"prove"}
        self.journal.save(self.state, [{"type": "feature_created"}])

    def send(self, message):
        turn = super().send(message)
        self.journal.save(turn.state, turn.events, turn.judgements)
        return turn

    def reopen(self):
        return Journal(self.home, self.folder)


@pytest.fixture
def held(tmp_path):
    world = Stored(Home(tmp_path))
    world.start()
    return world


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_view_has_every_step_and_every_attempt(held):
    rows = status.status(held.home, "f")["steps"]
    assert [(row["task"], row["state"], row["attempt"]) for row in rows[:4]] == [
        ("t1", "passed", 2),
        ("t1", "held", 2),
        ("t1", "pending", 0),
        ("t2", "pending", 0),
    ]
    assert [attempt["state"] for attempt in rows[1]["attempts"]] == ["failed", "held"]
    assert [(each["holds"], each["required"]) for each in rows[1]["conditions"]] == [(False, "text in prove")]
    assert rows[3]["waits_for"] == "the Task t1"


@pytest.mark.parametrize("lost", [1, 20, 300, 2000])
@pytest.mark.parametrize("litter", [b"", b'{"seq": 9', b"\0" * 50])
def test_a_log_that_lost_its_end_reads_whole_and_is_mended(held, lost, litter):
    whole = held.folder.events.read_bytes()
    held.folder.events.write_bytes(whole[:-lost] + litter)
    assert [event["seq"] for event in status.history(held.home, held.folder)[1]] == list(range(1, len(held.events) + 2))
    assert held.reopen().load() == held.state
    assert held.folder.events.read_bytes() == whole


def test_a_torn_line_past_the_end_is_dropped(held):
    whole = held.folder.events.read_bytes()
    held.folder.events.write_bytes(whole + b'{"seq": 99, "ti')
    held.reopen().load()
    assert held.folder.events.read_bytes() == whole


EDITS = {
    "state.json": lambda folder: edit(folder.state, '"held"', '"done"'),
    "state.json ": lambda folder: folder.state.write_text("{"),
    "state.json  ": lambda folder: folder.state.unlink(),
    "events.jsonl": lambda folder: edit(folder.events, '"holds": false', '"holds": true '),
    "events.jsonl ": lambda folder: edit(folder.events, '"state": "held"', '"state": "done"'),
    "events.jsonl  ": lambda folder: folder.events.write_text(folder.events.read_text() + '{"type": "allowed"}\n'),
    "pinned": lambda folder: [edit(path, "non_empty: prove", "no_commit") for path in folder.path.glob("pinned/*")],
}


@pytest.mark.parametrize("file", EDITS)
def test_an_edit_is_named_and_can_be_undone(held, file):
    before = status.status(held.home, "f")
    EDITS[file](held.folder)
    for read in (lambda: status.status(held.home, "f"), held.reopen().load):
        with pytest.raises(Damaged, match=f"(?s){file.strip()}.*bondsmith resume f --restore"):
            read()
    (restored,) = held.reopen().restore()
    assert restored.startswith(file.strip())
    assert status.status(held.home, "f") == before


@pytest.mark.parametrize("file", EDITS)
def test_a_driver_notices_an_edit_while_it_runs(held, file):
    held.folder.state.chmod(0o600)
    assert held.journal.undo_edits() == []
    EDITS[file](held.folder)
    assert held.journal.undo_edits()[0].startswith(file.strip())
    assert held.reopen().load() == held.state


def test_with_both_copies_damaged_the_way_out_is_named(held):
    for copy in (held.folder, held.folder.spare):
        copy.state.write_text("[]")
    with pytest.raises(EnvironmentFailed, match="bondsmith rm --force f"):
        held.reopen().restore()


def test_a_newer_format_is_refused_by_name(held):
    held.folder.state.write_text(json.dumps(json.loads(held.folder.state.read_text()) | {"format": 99}))
    with pytest.raises(BadInput, match="format 99"):
        held.reopen().load()


def test_a_run_with_no_driver_is_interrupted_and_damage_hides_no_other_feature(held):
    running, broken = Stored(held.home, "a"), Stored(held.home, "b")
    running.start(lambda effect: hasattr(effect, "lane"))
    broken.folder.state.write_text("")
    with holding(running.folder.path):
        assert [(each["name"], each["state"]) for each in status.overview(held.home)] == [
            ("f", "held"),
            ("b", "interrupted"),
            ("a", "running"),
        ]
    view = status.status(held.home, "a")
    assert (view["state"], view["steps"][0]["state"], view["next"]) == (
        "interrupted",
        "interrupted",
        "bondsmith resume a",
    )
