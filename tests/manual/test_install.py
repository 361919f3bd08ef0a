"""What a user installs works away from this checkout."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import httpx
import pytest

from tests.support.programs import long

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PACKAGES = {
    "bondsmith": "bondsmith",
    "launchers": "bondsmith_launchers",
    "flows": "bondsmith_flows",
    "examples/demo": "bondsmith_demo",
}


def test_the_wheel_has_every_file_and_runs_the_demo(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    for folder in PACKAGES:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wanted = {
        f"{name}/{path.relative_to(source / folder)}"
        for folder, name in PACKAGES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted

    shutil.rmtree(source)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([*pip, "--python", venv / "bin/python", "install", "--no-deps", wheel], check=True)
    # A plain path gives it the dependencies, and not the hook that points at this checkout.
    (next(venv.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    shown = subprocess.run([venv / "bin/bondsmith", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stdout + shown.stderr
    story = ("can give a wrong result, and no test fails", "t1/red (attempt 2)", "discount is held", "discount is done")
    assert sorted(story, key=shown.stdout.index) == list(story)
    excerpt = (ROOT / "README.md").read_text().split("```")[1].strip().splitlines()
    assert [line for line in excerpt if line.strip() != "…" and line not in shown.stdout] == []


@long
def test_the_demo_runs_several_features_on_the_dashboard(tmp_path):
    argv, home = ["bondsmith", "demo", "--ui", "--keep", tmp_path / "demo"], tmp_path / "demo/home"
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(line for line in demo.stdout if line.startswith("Open ")).split()[1]
            next(line for line in demo.stdout if line.startswith("checkout is"))
            for name in ("discount", "coupon", "checkout"):
                subprocess.run(["bondsmith", "attach", name], env=os.environ | {"BONDSMITH_HOME": str(home)})
            features = httpx.get(url.replace("/?", "/api/features?"), trust_env=False).json()
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate()
    states = {each["name"]: each["state"] for each in features}
    assert (states, demo.returncode) == ({"discount": "held", "coupon": "waiting", "checkout": "done"}, 0)
