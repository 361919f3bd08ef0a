import os

import pytest

from bondsmith.base import atomic


def test_a_folder_that_fails_while_it_is_filled_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), atomic.new_folder(tmp_path / "new") as draft:
        (draft / "half").touch()
        raise KeyError
    assert os.listdir(tmp_path) == []


def test_of_two_who_make_one_folder_the_first_to_finish_wins(tmp_path):
    with atomic.new_folder(tmp_path / "new") as slow:
        (slow / "slow").touch()
        with atomic.new_folder(tmp_path / "new") as fast:
            (fast / "fast").touch()
    assert (os.listdir(tmp_path), os.listdir(tmp_path / "new")) == (["new"], ["fast"])


def test_an_empty_file_is_synced_like_any_other(tmp_path, monkeypatch):
    synced, fsync = [], os.fsync

    def noting(descriptor):
        synced.append(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    atomic.replace(tmp_path / "empty", b"", durable=True)
    assert synced == [(tmp_path / "empty").stat().st_ino, tmp_path.stat().st_ino]
