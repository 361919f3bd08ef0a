"""Real package managers install from a registry on loopback, under the default policy and with no config."""

import base64
import hashlib
import io
import json
import os
import sys
import tarfile
import zipfile

import pytest

from tests.support.programs import program
from tests.support.repos import write
from tests.support.sandboxed import MECHANISMS, Machine, serving

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
BEHIND_THE_PROXY = "127.0.0.2"
WHEEL = {
    "tiny.py": "print('tiny works')\n",
    "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
    "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "tiny-1.0.dist-info/RECORD": "",
}


@pytest.fixture(params=MECHANISMS)
def machine(request, tmp_path):
    return Machine(tmp_path, request.param)


@pytest.fixture
def registry(request, tmp_path):
    with serving(tmp_path / "registry", getattr(request, "param", BEHIND_THE_PROXY)) as server:
        server.publish = lambda path, content: _put(tmp_path / "registry" / path, content)
        yield server


def _put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def last_line(output):
    return output.splitlines()[-1]


async def test_pip_and_uv(machine, registry):
    registry.publish("simple/tiny/tiny-1.0-py3-none-any.whl", zipped(WHEEL))
    write(machine.user, {".config/pip/pip.conf": f"[global]\nindex-url = {registry.url}/simple\nextra-index-url =\n"})
    machine.env |= {"UV_DEFAULT_INDEX": f"{registry.url}/simple", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    script = "uv venv -q env && uv pip install -q --python env tiny && env/bin/python -m tiny"
    assert last_line(await machine.says(script)) == "tiny works"

    # With no virtual environment, it lasts as long as the tree, and the Python stays as it is.
    machine.env["PATH"] = f"{sys.base_prefix}/bin:{os.defpath}"
    write(machine.user, {f".local/lib/python3.{sys.version_info.minor}/site-packages/theirs.py": ""})
    await machine.says("python3 -m pip install -q --break-system-packages tiny")
    assert await machine.says("python3 -c 'import tiny, theirs'") == "tiny works"
    assert [path.name for path in (machine.own / ".kept").rglob("tiny.py")] == ["tiny.py"]


async def test_npm(machine, registry):
    manifest = {"name": "tiny", "version": "1.0.0"}
    package = tarred({"package/package.json": json.dumps(manifest), "package/index.js": "console.log('tiny works')"})
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(package).digest()).decode()}"
    version = manifest | {"dist": {"tarball": f"{registry.url}/tiny.tgz", "integrity": integrity}}
    registry.publish("tiny.tgz", package)
    registry.publish("tiny", json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}))
    quiet = "audit=false\nfund=false\nupdate-notifier=false\nprefer-online=true\n"
    write(machine.user, {".npmrc": f"registry={registry.url}/\n//{registry.address}/:_authToken=DECOY\n{quiet}"})
    write(machine.own, {"package.json": "{}"})
    program("npm")
    assert last_line(await machine.says("npm install tiny && node -e 'require(`tiny`)'")) == "tiny works"
    assert registry.requests and "DECOY" not in str(registry.requests)


@pytest.mark.parametrize("registry", ["127.0.0.1"], indirect=True)  # Go takes no proxy to any loopback address
async def test_go(machine, registry, monkeypatch):
    program("go")
    name = f"example.invalid/tiny{registry.port}"  # or an earlier run's cache would answer
    module = {"go.mod": f"module {name}\n", "tiny.go": "package tiny\n"}
    registry.publish(f"{name}/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    registry.publish(f"{name}/@v/v1.0.0.mod", module["go.mod"])
    registry.publish(f"{name}/@v/v1.0.0.zip", zipped({f"{name}@v1.0.0/{path}": module[path] for path in module}))
    monkeypatch.delenv("BONDSMITH_CACHES")
    write(machine.user, {".config/go/env": f"GOPROXY={registry.url}\nGOSUMDB=off\nGOFLAGS=-modcacherw\n"})
    (machine.user / "go/pkg/mod/cache/download").mkdir(parents=True)
    write(machine.own, {"go.mod": f"module shop\n\ngo 1.21\n\nrequire {name} v1.0.0\n"})
    assert last_line(await machine.says(f"go mod download {name} && go list -f '{{{{.Name}}}}' {name}")) == "tiny"
    assert not list((machine.user / "go").rglob("*.go"))


async def test_cargo(machine, registry, monkeypatch):
    program("cargo")
    manifest = '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = tarred({"tiny-1.0.0/Cargo.toml": manifest % "tiny", "tiny-1.0.0/src/lib.rs": "pub fn works() {}"})
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    registry.publish("config.json", json.dumps({"dl": f"{registry.url}/crates"}))
    registry.publish("ti/ny/tiny", json.dumps(entry))
    registry.publish("crates/tiny/1.0.0/download", crate)
    monkeypatch.delenv("BONDSMITH_CACHES")
    mirror = f'[source.crates-io]\nreplace-with = "mirror"\n[source.mirror]\nregistry = "sparse+{registry.url}/"\n'
    write(machine.user, {".cargo/config.toml": mirror, ".cargo/registry/CACHEDIR.TAG": ""})
    machine.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    project = {"Cargo.toml": manifest % "shop" + '[dependencies]\ntiny = "1"\n', "src/lib.rs": "pub use tiny::works;"}
    write(machine.own, project)
    assert "Checking tiny v1.0.0" in await machine.says("cargo check")
    assert os.listdir(machine.user / ".cargo/registry") == ["CACHEDIR.TAG"]
