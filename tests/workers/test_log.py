"""The Session log and its redaction, wherever the chunks happen to end."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.base.redaction import Redactor
from bondsmith.workers import recorder
from bondsmith.workers.recorder import SessionLog

ENV = {"A_KEY": "abc-12345", "LONGER_KEY": "abc-12345 and more", "DB_PASSWORD": 'pä"ss\nword-of-two-lines'}
SHAPED = ["sk-ant-" + "x1" * 20, "sk-" + "Ab3" * 16, "ghp_" + "a1" * 18, "AKIA" + "Q7" * 8]
KEYS = [*ENV.values(), json.dumps(ENV["DB_PASSWORD"])[1:-1], *SHAPED]


def chunks(data, cuts):
    return [data[start:end] for start, end in pairwise([0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)])]


def streamed(parts):
    redactor = Redactor(ENV)
    return b"".join([*map(redactor.feed, parts), redactor.flush()])


@given(
    st.lists(st.sampled_from([*KEYS, "abc-", "sk-", "\n", " ", '"', "=", "é", "x" * 5000]), max_size=12),
    st.lists(st.integers(0, 10**5), max_size=30),
)
def test_a_stream_is_redacted_as_the_whole_text_would_be(words, cuts):
    data = " ".join(words).encode()
    stored = streamed(chunks(data, cuts))
    assert stored == Redactor(ENV).whole(data)
    assert not [key for key in KEYS if key.encode() in stored]


@pytest.mark.parametrize("key", KEYS)
def test_a_key_that_comes_a_byte_at_a_time(key):
    assert streamed([bytes([byte]) for byte in f"is {key}.".encode()]) == b"is [redacted]."


def test_a_key_deep_in_one_endless_word():
    data = b"x" * 20_000 + b"abc-12345" + b"x" * 20_000
    for size in (4096, 4999, 20_004):
        assert b"abc-12345" not in streamed(data[at : at + size] for at in range(0, len(data), size))


def test_ordinary_text_is_left_alone():
    env = {"MAX_TOKENS": "12345678", "SSH_AUTH_SOCK": "/run/agent.sock", "GIT_AUTHOR_NAME": "Some Author"}
    env |= {"GIT_CONFIG_KEY_0": "user.name", "API_KEY": "test", "PWD": "/home/someone"}
    text = f"{' '.join(env.values())} task-{'a1' * 20} sort_key=a_rather_long_name CACHE_KEY=a_rather_long_name"
    assert Redactor(env).text(text) == text


def test_a_document_keeps_plain_words_and_examples_of_keys():
    text = f"Use postgres, with {SHAPED[0]} in the tests, and never "
    redactor = Redactor(ENV | {"POSTGRES_PASSWORD": "postgres"})
    assert redactor.document(f"{text}abc-12345".encode()).decode() == f"{text}[redacted]"


def test_the_key_of_a_listed_environment_is_hidden_even_if_unknown():
    assert Redactor({}).text("OTHER_API_KEY=0123456789abcdef0\nHOME=/h") == "OTHER_API_KEY=[redacted]\nHOME=/h"


@given(st.lists(st.integers(0, 99), max_size=8), st.lists(st.integers(0, 99), max_size=8), st.randoms())
def test_errors_never_break_a_line_of_output(tmp_path_factory, output_cuts, error_cuts, random):
    output, path = '{"é": 1}\n\n{"b": "c d"}\n{"last": 1}', tmp_path_factory.getbasetemp() / "session.log"
    session, read = SessionLog(path, {}), ""
    pending = {session.output: chunks(output.encode(), output_cuts), session.error: chunks(b"! ! !\n! !", error_cuts)}
    while streams := [sink for sink, parts in pending.items() if parts]:
        sink = random.choice(streams)
        read += sink(pending[sink].pop(0)) or ""
    read += session.drain()
    session.close()
    stored = path.read_text()
    assert read.split() == output.split()
    assert [line for line in stored.split("\n") if line.strip("! ")] == list(filter(None, output.split("\n")))
    assert stored.count("!") == 5


def test_an_overlong_line_is_kept_and_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_LINE_BYTES", 100)
    session = SessionLog(tmp_path / "session.log", {})
    parts = [b"one\n", *[b"long " * 10] * 9, b"\ntwo\n"]
    assert ("".join(map(session.output, parts)).split(), session.overlong_lines) == (["one", "two"], 1)
    session.close()
    assert (tmp_path / "session.log").read_bytes() == b"".join(parts)
