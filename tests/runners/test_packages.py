"""What manifests say of other repos' packages, and how a consumer is led to their trees."""

import json
import tomllib

import pytest

from bondsmith.config.repo import RepoConfig
from bondsmith.facts.scope import Repo
from bondsmith.facts.tasks import Task
from bondsmith.facts.uses import released_before
from bondsmith.forges.branches import merge_order
from bondsmith.runners.packages.manifests import Manifests, by_ecosystem
from bondsmith.runners.packages.port import Site, Source
from bondsmith.runners.tree import Tree

PYTHON = {
    "pyproject.toml": '[project]\nname = "My_Lib"\ndependencies = ["six"]\noptional-dependencies.fast = ["orjson"]'
}
NPM = {"package.json": '{"name": "@my/lib"}'}
GO = {"go.mod": "module example.com/lib/v2 // the second\n\ngo 1.22.1\n"}
CARGO = {
    "Cargo.toml": '[workspace.package]\nversion = "2.1.0"',
    "one/Cargo.toml": '[package]\nname = "my-lib"\nversion.workspace = true',
}


def tree(files):
    return Tree(files, lambda path: files[path].encode())


def needs(consumer, library):
    return [*Manifests.of(tree(consumer)).required_of("lib", Manifests.of(tree(library))).values()]


def led(consumer, library):
    """Returns the library's ecosystem, the consumer's Site, and the Sources."""
    site = Site(tree(library), "lib", "lib/kept")
    ((ecosystem, sources),) = by_ecosystem([Source(each, site, site.tree) for each in Manifests.of(site.tree).packages])
    return ecosystem, Site(tree(consumer), "tree", "kept/used"), sources


@pytest.mark.parametrize(
    ("library", "path", "text", "needed_by"),
    [
        (PYTHON, "pyproject.toml", "project.dependencies = [\"my.lib[fast] >=1; os_name != 'nt'\"]", ["code"]),
        (PYTHON, "pyproject.toml", 'dependency-groups.dev = ["my-lib", {include-group = "x"}]', ["tests"]),
        (PYTHON, "pyproject.toml", '[tool.poetry.dependencies]\nmy-lib = {path = "../x"}', ["code"]),
        (PYTHON, "pyproject.toml", 'project = {dependencies = ["my-lib-extras"], keywords = ["my-lib"]}', []),
        (PYTHON, "pyproject.toml", 'project = {name = "my-lib", dependencies = ["my-lib[fast]"]}', []),
        (PYTHON, "pyproject.toml", "[project", []),
        (PYTHON, "api/requirements/dev.txt", "my-lib==1.0 \\\n  --hash=sha256:0", ["tests"]),
        (PYTHON, "requirements.txt", "-e ../lib", ["code"]),
        (PYTHON, "requirements.txt", "git+https://example.com/us/lib.git@v1", ["code"]),
        (PYTHON, "requirements.txt", "lib\n# my-lib\n-r my-lib", []),
        (PYTHON, "docs/requirements.txt", "my-lib", []),
        (PYTHON, "setup.cfg", "[options]\ninstall_requires =\n  my-lib<2", ["code"]),
        (PYTHON, "setup.py", "REQUIRES = ['my_lib']\nsetup(install_requires=REQUIRES)", ["code"]),
        (PYTHON, "setup.py", "setup(keywords=['my-lib'])", []),
        ({"setup.py": "NAME = 'old'\nsetup(name=NAME)"}, "requirements.txt", "old", ["code"]),
        (NPM, "packages/a/package.json", '{"peerDependencies": {"@my/lib": "*"}}', ["code"]),
        (NPM, "package.json", '{"devDependencies": {"short": "npm:@my/lib@1"}}', ["tests"]),
        (NPM, "package.json", '{"dependencies": {"@my/lib": "npm:other@1"}}', []),
        (NPM, "test/fixtures/package.json", '{"dependencies": {"@my/lib": "1"}}', []),
        (GO, "go.mod", "module app\nrequire (\n\texample.com/lib/v2 v2.0.0 // indirect\n)", ["code"]),
        (GO, "go.mod", "module app\nrequire example.com/lib v1.0.0", []),
        (CARGO, "Cargo.toml", '[target."cfg(unix)".dev-dependencies]\nit = {package = "my-lib"}', ["tests"]),
        (CARGO, "Cargo.toml", '[workspace.dependencies]\nmy-lib = "1"', ["code"]),
    ],
)
def test_a_manifest_shows_that_a_repo_is_used(library, path, text, needed_by):
    assert needs({path: text}, library) == needed_by


def test_a_python_set_up_installs_what_the_library_needs_in_its_place():
    consumer = {
        "pyproject.toml": 'project.dependencies = ["my-lib[fast]<1", "idna"]',
        "requirements.txt": "my-lib==0.1\npytest\n",
        "setup.py": "setup(install_requires=['my-lib'])",
        "setup.cfg": "[options]\ninstall_requires = my-lib",
        "locked/requirements.txt": "my-lib\n",
        "locked/uv.lock": "",
    }
    ecosystem, site, sources = led(consumer, PYTHON)
    texts = ecosystem.manifests_to_install(site, sources, "pip install . && cd locked && uv sync")
    assert tomllib.loads(texts.pop("pyproject.toml"))["project"]["dependencies"] == ["six", "orjson", "idna"]
    assert {path: text.split() for path, text in texts.items()} == {
        "requirements.txt": ["six", "pytest"],
        "setup.py": ["setup(install_requires=['six'])"],
        "setup.cfg": ["[options]", "install_requires", "=", "six"],
    }


@pytest.mark.parametrize(
    ("files", "modules"),
    [
        (["src/one/__init__.py", "src/one/a.py", "src/two.py", "noxfile.py"], ["one", "two.py"]),
        (["my_lib/__init__.py", "tests/__init__.py", "setup.py", "bin/run.py", "shared/__init__.py"], ["my_lib"]),
        (["src/acme/lib/__init__.py"], ["acme/lib"]),
    ],
)
def test_only_a_python_library_s_own_modules_are_taken_from_it(files, modules):
    ecosystem, site, sources = led({"shared/__init__.py": ""}, PYTHON | dict.fromkeys(files, ""))
    assert sorted(ecosystem.wiring(site, sources).links) == [f"kept/used/python/{each}" for each in modules]


def test_pnpm_is_given_a_link_in_its_lock_file_too():
    lock = "importers:\n  web:\n    dependencies:\n      '@my/lib': {specifier: ^1, version: 1.0.0}"
    ecosystem, site, sources = led(
        {"web/package.json": '{"dependencies": {"@my/lib": "^1"}}', "pnpm-lock.yaml": lock}, NPM
    )
    texts = ecosystem.manifests_to_install(site, sources, "pnpm install --frozen-lockfile")
    locked = json.loads(texts["pnpm-lock.yaml"])["importers"]["web"]["dependencies"]["@my/lib"]
    assert {*locked.values(), json.loads(texts["web/package.json"])["dependencies"]["@my/lib"]} == {"link:../../lib"}
    assert ecosystem.wiring(site, sources).links["tree/web/node_modules/@my/lib"] == "lib"


def test_a_go_workspace_keeps_the_consumer_s_own_and_replaces_the_required_version():
    consumer = {
        "go.work": "go 1.22\nuse ./api\nreplace example.com/x => ./x",
        "api/go.mod": "module api\ngo 1.21\nrequire example.com/lib/v2 v2.3.0",
        "other/go.mod": "module other",
    }
    ecosystem, site, sources = led(consumer, GO)
    assert ecosystem.wiring(site, sources).files["kept/used/go.work"].splitlines() == [
        "go 1.22.1",
        'use "../../lib"',
        'use "../../tree/api"',
        'replace example.com/lib/v2 v2.3.0 => "../../lib"',
        'replace example.com/x => "../../tree/x"',
    ]


@pytest.mark.parametrize(
    ("wanted", "locked", "version"),
    [
        *(("2", "", ""), ("*", "", ""), (">=1, <3", "", ""), ("2.*", "", ""), ("2.0", "2.0.5", "2.0.5")),
        *(("1.4", "", "1.4.0"), ("~2.0", "", "2.0.0"), ("=2.2.0", "2.1.0", "2.2.0"), ("0.3", "0.2.9", "0.3.0")),
    ],
)
def test_cargo_is_given_a_patch_whose_version_it_will_take(wanted, locked, version):
    lock = f'name = "my-lib"\nversion = "{locked}"'
    ecosystem, site, sources = led({"Cargo.toml": f'dependencies.my-lib = "{wanted}"', "Cargo.lock": lock}, CARGO)
    (patch,) = tomllib.loads(ecosystem.wiring(site, sources).files[".cargo/config.toml"])["patch"]["crates-io"].values()
    assert patch["path"] == (f"kept/used/crates/my-lib-{version}" if version else "lib/one")


@pytest.mark.parametrize(
    ("depends", "order"),
    [
        ({"a": {"b": "code"}, "b": {"c": "code"}}, "cba"),
        ({"a": {"b": "code"}, "b": {"a": "tests"}}, "bac"),
        ({"a": {"b": "tests"}, "b": {"a": "code"}}, "abc"),
        ({"a": {"b": "code"}, "b": {"a": "code"}}, "abc"),
    ],
)
def test_a_library_is_merged_first_whatever_the_tasks_need(depends, order):
    config = RepoConfig(gates={"lint": {"run": "true"}})
    repos = {
        name: Repo(name=name, origin="", base_branch="", config=config, config_source="", depends=depends.get(name, {}))
        for name in "abc"
    }
    tasks = [
        Task(id="t1", goal="g", repo="a"),
        Task(id="t2", goal="g", repo="b"),
        Task(id="t3", goal="g", repo="c", needs=("t1",)),
    ]
    assert "".join(merge_order("abc", tasks, released_before(repos))) == order
