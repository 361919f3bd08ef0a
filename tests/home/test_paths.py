from bondsmith.home.paths import Home


def test_a_shared_folder_keeps_its_mode_and_the_folders_in_it_are_closed(tmp_path):
    tmp_path.chmod(0o1777)
    (home := Home(tmp_path)).make_private()
    assert tmp_path.stat().st_mode & 0o7777 == 0o1777
    assert {folder.stat().st_mode & 0o777 for folder in (home.features, home.repos, home.keys)} == {0o700}
