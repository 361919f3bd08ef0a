"""`/api/events` gives every event once, however a client comes and goes."""

import json
import shutil
import socket
from datetime import UTC, datetime
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.home import event_log
from bondsmith.home.paths import Home
from bondsmith.ui.stream import cursor as cursors
from bondsmith.ui.stream import watch
from bondsmith.ui.stream.cursor import Cursor
from bondsmith.ui.stream.feeds import missed_frames
from bondsmith.ui.stream.tail import Moment, Tail
from tests.support.homes import ScriptedFeature
from tests.ui.client import Stream, dashboard_of


def logged(*features):
    logs = {each.folder.name: event_log.parse(each.folder.events.read_bytes()) for each in features}
    return sorted((name, event["seq"]) for name, log in logs.items() for event in log)


def append(folder, first_seq, *milliseconds, **details):
    folder.path.mkdir(parents=True, exist_ok=True)
    times = (datetime.fromtimestamp(1_700_000_000 + each / 1000, UTC).isoformat() for each in milliseconds)
    with folder.events.open("ab") as file:
        file.write(event_log.lines({"seq": seq, "time": time, **details} for seq, time in enumerate(times, first_seq)))


def test_it_gives_the_history_and_then_what_happens(home, dashboard):
    old = ScriptedFeature(home, "old").finish()
    with dashboard.stream() as stream:
        assert stream.take(len(logged(old))) == logged(old)
        new = ScriptedFeature(home, "new")
        assert next(iter(stream)) == json.loads(new.folder.events.read_text()) | {"feature": "new"}


def test_after_now_skips_the_history(home, dashboard):
    feature = ScriptedFeature(home, "a").drive()
    with dashboard.stream(path="/api/events?after=now") as stream:
        stream.opened()
        feature.say()
        assert stream.take(1) == logged(feature)[-1:]


def test_it_resumes_on_a_new_server_from_any_event(home):
    first, second = ScriptedFeature(home, "a").drive(), ScriptedFeature(home, "b").drive()
    before = len(logged(first, second))
    with dashboard_of(home) as dashboard, dashboard.stream() as stream:
        got = [(stream.take(1)[0], stream.id) for _ in range(before)]
    second.say()
    first.say()
    third = ScriptedFeature(home, "c").finish()
    everything = logged(first, second, third)
    with dashboard_of(home) as dashboard:
        for count, (_, last_id) in enumerate(got, 1):
            with dashboard.stream(last_id) as stream:
                assert sorted([each for each, _ in got[:count]] + stream.take(len(everything) - count)) == everything


def test_a_new_feature_of_an_old_name_starts_from_its_first_event(home, dashboard):
    old = ScriptedFeature(home, "a").finish()
    with dashboard.stream() as stream:
        stream.take(len(logged(old)))
    shutil.rmtree(old.folder.path)
    new = ScriptedFeature(home, "a").finish()
    with dashboard.stream(stream.id) as resumed:
        assert resumed.take(len(logged(new))) == logged(new)


def test_events_that_a_crash_kept_from_the_log_come_once(home, dashboard):
    feature = ScriptedFeature(home, "a").drive()
    feature.say()
    feature.die()
    whole, everything = feature.folder.events.read_bytes(), logged(feature)
    feature.folder.events.write_bytes(whole[:-10])
    with dashboard.stream() as stream:
        assert stream.take(len(everything)) == everything
        feature.journal.load()
        feature.say()
        assert stream.take(1) == logged(feature)[-1:]


def test_a_line_that_is_no_event_is_passed_over(home, dashboard):
    folder = home.folder_for("a")
    append(folder, 1, 0)
    with folder.events.open("ab") as file:
        file.write(b'\xff{]\n[1]\n{"seq": "x", "time": 3}\n')
    append(folder, 2, 1)
    with dashboard.stream() as stream:
        assert stream.take(2) == [("a", 1), ("a", 2)]


def test_a_client_that_does_not_read_holds_up_nobody_and_loses_nothing(home, monkeypatch):
    monkeypatch.setattr(watch, "RECENT", 8)
    count, folder = 300, home.folder_for("a")
    with dashboard_of(home) as dashboard, socket.socket() as slow, dashboard.stream() as quick:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.connect(("127.0.0.1", dashboard.http.base_url.port))
        slow.sendall(f"GET /api/events?token={dashboard.token} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        for first in range(1, count, 30):  # far more than the system's buffers take
            append(folder, first, *range(first, first + 30), text="x" * 50_000)
            assert quick.take(30) == [("a", seq) for seq in range(first, first + 30)]
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**20)
        with slow.makefile() as lines:
            assert Stream(lines).take(count) == [("a", seq) for seq in range(1, count + 1)]


def test_an_id_stays_small_among_a_thousand_features(home):
    for number in range(1000):
        append(home.folder_for(f"f{number}"), 1, number, number + 20)
    with dashboard_of(home) as dashboard:
        with dashboard.stream() as stream:
            got = [(stream.take(1)[0], stream.id) for _ in range(1500)]
        with dashboard.stream(stream.id) as resumed:
            rest = resumed.take(500)
    assert max(len(id) for _, id in got) < 1000
    assert len({*(each for each, _ in got), *rest}) == 2000


@pytest.mark.parametrize("last_id", ["7", "1.zz", "1._" + "9" * 500])
def test_a_foreign_id_is_refused(dashboard, last_id):
    reply = dashboard.http.get("/api/events", headers={"Last-Event-ID": last_id})
    assert (reply.status_code, reply.json()["error"]["where"]) == (400, "Last-Event-ID")


WRITES = st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 2)), max_size=8)


@given(st.lists(st.tuples(WRITES, st.integers(0, 8)), max_size=6))
def test_no_gap_and_no_double_wherever_a_client_is_cut_off(tmp_path_factory, rounds):
    """In each round Features write, often in one millisecond; then a client reads a little, and keeps only its id."""
    home, now, written, got, last_id = Home(tmp_path_factory.mktemp("home")), 0, [], [], str(Cursor())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cursors, "MAX_NAMED", 1)
        for writes, reads in [*rounds, ([], None)]:
            for name, wait in writes:
                now, seq = now + wait, 1 + sum(each == name for each, _ in written)
                append(home.folder_for(name), seq, now)
                written.append((name, seq))
            tails = [Tail(home.feature(name)).advance(skipping=True)[0] for name in home.feature_names()]
            frames = missed_frames(tails, Cursor.parse(last_id), Moment(1_700_000_000_000 + now, ""))
            stream = Stream(iter("".join(islice(frames, reads)).splitlines()))
            got += stream.take(None)
            last_id = stream.id or last_id
    assert sorted(got, key=lambda each: each[0]) == sorted(written)


def test_the_page_hears_of_a_supervisor_that_died_and_of_a_removed_feature(home, dashboard):
    feature = ScriptedFeature(home, "a").drive()
    with dashboard.stream(path="/api/changes") as stream:
        changes = iter(stream)
        assert next(changes) == {"features": [], "needing": 0}
        feature.die()
        assert next(each for each in changes if each["features"]) == {"features": ["a"], "needing": 1}
        feature.folder.path.rename(home.path / "gone")
        assert next(each for each in changes if not each["needing"])["features"] == ["a"]


def test_the_page_hears_of_an_edited_document(home, dashboard):
    spec = ScriptedFeature(home, "a").finish().folder.documents() / "spec.md"
    spec.parent.mkdir(exist_ok=True)
    spec.write_text("one")
    with dashboard.stream(path="/api/changes") as stream:
        changes = iter(stream)
        next(changes)
        spec.write_text("one and two")
        assert next(each for each in changes if each["features"])["features"] == ["a"]
