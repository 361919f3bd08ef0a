"""Which files a tester may withhold."""

import os
from types import SimpleNamespace

import pytest

from bondsmith.base.redaction import Redactor
from bondsmith.config.repo import RepoConfig
from bondsmith.facts.withheld import LeftFiles, WithheldFiles
from bondsmith.gather.withheld import MAX_BYTES, MAX_FILES, withheld_files
from tests.support.repos import make_repo, write
from tests.support.stores import fetched

pytestmark = pytest.mark.anyio
OLD, NEW = "def test_old():\n    assert 1\n", "def test_new():\n    assert 2\n"
GO = 'package shop\n\nimport "testing"\n\nfunc TestNew(t *testing.T) {}\n'
SECRET = "x9Kq-71mZ-p0Lw-44Tb"
GATES = {
    "py": {"run": "pytest", "runner": "pytest", "paths": ["tests/"]},
    "go": {"run": "go test ./...", "runner": "go", "paths": ["*_test.go"]},
}
ACCEPTED = [
    ({}, LeftFiles()),
    ({"tests/test_old.py": OLD, "tests/__pycache__/a.pyc": "", ".pytest_cache/v": ""}, LeftFiles()),
    ({"more_test.go": GO}, LeftFiles(("more_test.go",))),
    (
        {"tests/new/__init__.py": "", "tests/new/test_é.py": NEW, "tests/new/a.txt": OLD},
        LeftFiles(("tests/new/test_é.py",), ("tests/new/__init__.py", "tests/new/a.txt")),
    ),
]
REFUSED = [
    ({"tests/test_old.py": NEW}, "may only be added"),
    ({"tests/test_old.py/test_new.py": NEW}, "no folder of the repo"),
    ({"tests/test_copy.py": OLD}, "in git's objects"),
    ({"shop.py": NEW}, "no path that counts as tests"),
    ({"tests/conftest.py": NEW}, "configures the runner"),
    ({"tests/__init__.py": ""}, "no test that a runner collects"),
    ({"tests/test_new.py": f"pytest_plugins = ['mine']\n{NEW}"}, "a hook"),
    ({"more_test.go": f"{GO}func TestMain(m *testing.M) {{}}\n"}, "a hook"),
    ({"tests/.gitattributes": "* -text"}, "hidden or not plain"),
    ({"tests/test_a\nb.py": NEW}, "hidden or not plain"),
    ({"tests/cases.txt": "1"}, "no runner collects"),
    ({"tests/test_new.py": NEW + "#" * MAX_BYTES}, "larger than 1 MiB"),
    ({f"tests/test_{number}.py": NEW for number in range(MAX_FILES + 5)}, "more than 200 files"),
    ({"tests/test_new.py": f"{NEW}KEY = '{SECRET}'\n"}, "a secret"),
]


async def test_only_new_test_files_may_be_withheld(home, tmp_path):
    repo = make_repo(tmp_path / "shop", {"tests/test_old.py": OLD, "go.mod": "module shop\n"})
    store, _, head = await fetched(home, repo)
    scope = SimpleNamespace(repos={"shop": SimpleNamespace(config=RepoConfig.model_validate({"gates": GATES}))})

    def left_in(folder, files):
        write(folder, files)
        given = {"stores": {"shop": store}, "withheld": {"shop": folder}, "scope": scope}
        sources = SimpleNamespace(**given, redactor=lambda: Redactor({"API_KEY": SECRET}))
        return withheld_files(WithheldFiles("shop", head), sources)

    for number, (files, wanted) in enumerate(ACCEPTED):
        assert left_in(tmp_path / f"good{number}", files) == wanted
    for number, (files, why) in enumerate(REFUSED):
        (refusal,) = left_in(tmp_path / f"bad{number}", files).refused
        assert why in refusal and SECRET not in refusal

    (odd := tmp_path / "odd/tests").mkdir(parents=True)
    (odd / "test_link.py").symlink_to(tmp_path / "bad0/tests/test_old.py")
    (odd / "up").symlink_to("..")
    os.mkfifo(odd / "test_pipe.py")
    left = left_in(odd.parent, {})
    assert not left.tests and ["is a link, or no readable file" in each for each in left.refused] == [True] * 3
