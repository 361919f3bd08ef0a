"""A Launcher from another package is found by its entry point."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.workers import routing
from tests.support.repos import commit, git, write

pytestmark = pytest.mark.anyio
EXAMPLE = Path(__file__).parents[2] / "examples" / "launcher"


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """A scratch folder on the import path, so that nothing is installed into the real environment."""
    monkeypatch.setattr(routing, "_found", {})
    monkeypatch.syspath_prepend(folder := tmp_path / "packages")
    return folder


@pytest.mark.slow
async def test_the_example_works_as_soon_as_it_is_installed(bench, packages, tmp_path, monkeypatch):
    commit(bench.clone, {"calc.py": "def add(a, b):\n    return a + b\n"}, "Fix add")
    patch = git(bench.clone, "format-patch", "-1", "-o", tmp_path)
    git(bench.clone, "reset", "--hard", "HEAD~")
    settings = f'launcher = "patch"\nmodel = "{patch}"'
    with pytest.raises(BadInput, match="there is no Launcher 'patch'"):
        await bench.work(settings)

    source = shutil.copytree(EXAMPLE, tmp_path / "source")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-build-isolation",
        "--target",
        packages,
        source,
    ]
    subprocess.run(pip, check=True)
    monkeypatch.syspath_prepend(packages)
    outcome = await bench.work(settings)

    [session] = bench.sessions
    assert (outcome.how, session.record.launcher, session.record.said) == ("finished", "patch", "Fix add")
    assert list(session.actions()) == [{"kind": "other", "target": "Applying: Fix add", "outcome": "ok"}]
    assert "a + b" in git(bench.clone, "show", "HEAD:calc.py")


async def test_a_broken_package_is_named_and_hides_no_other(bench, packages):
    entry = "[bondsmith.launchers]\nbroken = no_such_module:Broken\n"
    write(packages, {"broken-1.dist-info/METADATA": "Name: broken\n", "broken-1.dist-info/entry_points.txt": entry})
    with pytest.raises(EnvironmentFailed, match="cannot be loaded") as failure:
        await bench.work('launcher = "broken"')
    assert "no_such_module:Broken" in failure.value.fix
    write(packages, {"pi": "#!/bin/sh\n"})
    (packages / "pi").chmod(0o755)
    await bench.work('sandbox = "off"', env={"PATH": str(packages)})
    assert bench.starts == [("pi", None)]
