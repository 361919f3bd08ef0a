import json
from dataclasses import asdict

from bondsmith.home import sessions
from bondsmith.home.paths import FeatureFolder
from tests.support.repos import write


def save(folder, state):
    record = sessions.SessionRecord("p", None, "s", 1, "worker", "default", "script", None, "2025-01-01", state=state)
    write(folder, {sessions.RECORD: json.dumps(asdict(record))})


def test_a_session_that_ends_while_it_is_read_is_not_taken_for_stopped(tmp_path, monkeypatch):
    def ends_first(log):
        save(tmp_path, "finished")
        return False

    save(tmp_path, "running")
    assert sessions.read_session(tmp_path).record.state == "stopped"
    monkeypatch.setattr(sessions, "is_held", ends_first)
    assert sessions.read_session(tmp_path).record.state == "finished"


def test_sessions_are_found_among_stray_files(tmp_path):
    feature = FeatureFolder(tmp_path)
    assert sessions.sessions_of(feature) == []
    save(folder := feature.attempts / "p/_/s/1/sessions/worker-1", "finished")
    write(feature.attempts, dict.fromkeys((".DS_Store", "p/_/s/2/diff.patch", "p/_/s/1/sessions/.DS_Store"), ""))
    assert [each.folder for each in sessions.sessions_of(feature)] == [folder]
