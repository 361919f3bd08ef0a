"""Projects that are judged by their JUnit files: the glob of reports, and the config that is printed to start from."""

import os
import posixpath
import re
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from bondsmith.base.errors import BadInput
from bondsmith.facts.results import TestResult as Result
from bondsmith.gates.repo_config import detect, parse_config, undetected
from bondsmith.runners.config_template import render_config
from bondsmith.runners.detect import config_of
from bondsmith.runners.port import UnusableReport
from bondsmith.runners.proposal import RepoFiles
from bondsmith.runners.registry import runner_of
from bondsmith.runners.selection import Selection
from bondsmith.runners.starter_configs import starters
from tests.runners.running import lines, runner, tree
from tests.support.repos import commit, git, make_repo, write


def junit(name, inside=""):
    return f'<testsuite><testcase classname="shop.CartTest" name="{name}">{inside}</testcase></testsuite>'


def results_of(command, glob, files, folder):
    subject = runner("junit", command, f"report = '{glob}'\npaths = ['**/test/']")
    write(folder, files)
    report = folder.with_name("report")
    done = subprocess.run(
        ["sh", "-c", subject.script(Selection(), tree(files))],
        cwd=folder,
        env=os.environ | {"BONDSMITH_REPORT": report},
    )
    return done.returncode, lines(subject.read(report.read_bytes(), "", tree(files)))


def test_the_files_that_the_command_wrote_are_the_report_and_none_that_were_there(tmp_path):
    files = {
        "a/test/shop/CartTest.java": "",
        "a/out (1)/TEST-stale.xml": junit("stale"),
        "a/out (1)/TEST-again.xml": junit("again"),
        "again": "\ufeff" + junit("again", "<failure/>"),
        "fresh": junit("fresh"),
    }
    command = """
        rm -r 'a/out (1)' && mkdir -p 'a/out (1)/deeper' 'out (1)' 'node_modules/out (1)'
        cp again 'a/out (1)/TEST-again.xml'
        for place in 'out (1)' 'a/out (1)/deeper' 'node_modules/out (1)' .; do cp fresh "$place/TEST-a b.xml"; done
        ln -s ../fresh 'out (1)/TEST-link.xml'; exit 3
    """
    code, found = results_of(command, "**/out (1)/TEST-*.xml", files, folder := tmp_path / "repo")
    test = "a/test/shop/CartTest.java shop.CartTest"
    assert (code, found) == (3, [f"failed {test}::again", f"passed {test}::fresh"])
    assert {path: (folder / path).read_text() for path in files} == files
    assert not (folder / "out (1)/TEST-a b.xml").exists()


@pytest.mark.parametrize(
    "command, told",
    [
        ("true", r"left no report: .* to files that match out/\*.xml"),
        ("touch out/*.xml", "cut short"),
        ("echo '<project/>' > out/pom.xml", "in out/pom.xml, the report is XML, but its root is <project>: make the"),
    ],
)
def test_a_committed_report_does_not_stand_in_for_one_that_is_not_written(command, told, tmp_path):
    with pytest.raises(UnusableReport, match=told):
        results_of(command, "out/*.xml", {"out/passed.xml": junit("passed")}, tmp_path / "repo")


@pytest.mark.parametrize(
    "output",
    [
        "[ERROR] Failed to execute goal org.apache.maven.plugins:maven-compiler-plugin:3.10.1:testCompile (default)",
        "A.java:5: error: cannot find symbol\nExecution failed for task ':api:compileTestJava'.",
        "/repo/A.cs(3,9): error CS0117: 'Cart' does not contain a definition for 'Tax' [/repo/Shop.Tests.csproj]",
        "An error occurred while loading ./spec/tax_spec.rb.",
    ],
)
@pytest.mark.parametrize("report", [b"", junit("one").encode()])
def test_tests_that_did_not_compile_are_broken_though_other_modules_report(output, report):
    *others, last = runner("junit", "build", "report = '*.xml'").read(report, f"noise\n{output}\n", tree({}), "/repo")
    assert (len(others), last.outcome, last.output.strip()) == (bool(report), "broken", output.replace("/repo", "."))


@dataclass(frozen=True)
class Project:
    program: str
    files: dict
    code: tuple  # its path, and its text around the functions
    tests: tuple
    function: str
    test: str

    def with_(self, **values):
        """The project with a function that returns each of these values, and a test of each."""

        def filled(path, around, each):
            members = (each.replace("NAME", name).replace("VALUE", str(value)) for name, value in values.items())
            return {path: around.replace("MEMBERS", "\n".join(members))}

        return self.files | filled(*self.code, self.function) | filled(*self.tests, self.test)


JAVA = {
    "code": ("src/main/java/shop/Cart.java", "package shop;\nclass Cart {\nMEMBERS\n}\n"),
    "tests": ("src/test/java/shop/CartTest.java", "package shop;\npublic class CartTest {\nMEMBERS\n}\n"),
    "function": "static int NAME() { return VALUE; }",
    "test": "@org.junit.Test public void NAME() { org.junit.Assert.assertEquals(VALUE, Cart.NAME()); }",
}
# The builds take their libraries from Debian's packages, and so need no network.
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies></project>"""
OFFLINE = "--offline -Dmaven.repo.local=/usr/share/maven-repo"
GRADLE = """apply plugin: 'java'
dependencies { testCompile fileTree('/usr/share/java') { include 'junit4.jar', 'hamcrest.jar' } }"""
PROJECTS = {
    "Maven": Project("mvn", {"pom.xml": POM, ".mvn/maven.config": OFFLINE}, **JAVA),
    "Gradle": Project("gradle", {"build.gradle": GRADLE}, **JAVA),
    "RSpec": Project(
        "rspec",
        {"Gemfile": "gem 'rspec'\ngem 'rspec_junit_formatter'\n"},
        ("lib/cart.rb", "module Cart\nMEMBERS\nend\n"),
        ("spec/cart_spec.rb", "require 'cart'\nRSpec.describe Cart do\nMEMBERS\nend\n"),
        "def self.NAME = VALUE",
        "it('has a NAME') { expect(Cart.NAME).to eq(VALUE) }",
    ),
    "PHPUnit": Project(
        "phpunit",
        {
            "phpunit.xml": '<phpunit bootstrap="src/Cart.php"><testsuite name="all"><directory>tests</directory>'
            "</testsuite></phpunit>"
        },
        ("src/Cart.php", "<?php\nclass Cart {\nMEMBERS\n}\n"),
        ("tests/CartTest.php", "<?php\nclass CartTest extends PHPUnit\\Framework\\TestCase {\nMEMBERS\n}\n"),
        "static function NAME() { return VALUE; }",
        "function test_NAME() { $this->assertSame(VALUE, Cart::NAME()); }",
    ),
    "dotnet": Project(
        "",
        {"Shop.sln": "", "Shop/Shop.csproj": "", "Shop.Tests/Shop.Tests.csproj": '<PackageReference Include="NUnit"/>'},
        ("Shop/Cart.cs", "MEMBERS"),
        ("Shop.Tests/CartTests.cs", "MEMBERS"),
        "",
        "",
    ),
}


GO = {"go.mod": "module shop", "a_test.go": ""}


def printed_config(error):
    return error.partition("`bondsmith doctor`\n")[2]


@pytest.mark.parametrize("folder", ["", "the api/"])
@pytest.mark.parametrize("tool", PROJECTS)
def test_what_was_found_is_named_with_a_config_that_parts_its_tests_from_its_code(tool, folder):
    project = PROJECTS[tool]
    files = tree({folder + path: text for path, text in project.with_(fee=5).items()})
    with pytest.raises(BadInput, match=rf"found tests for {tool} \({folder}[\w.]+\), which") as failure:
        detect([RepoFiles(files, None, {})])
    config = parse_config(printed_config(str(failure.value)), "config.toml", files)
    subject = runner_of(config, "test")
    canary = subject.canary(Result(file="", name="fee", outcome="passed"), "7f3a9c", files)
    paths = (folder + project.code[0], folder + project.tests[0], canary.file)
    assert [subject.is_test(path) for path in paths] == [False, True, True]
    assert posixpath.dirname(canary.file) == posixpath.dirname(paths[1]) and b"7f3a9c" in canary.content


def test_beside_a_detected_gate_they_are_named_and_written_as_comments():
    files = tree(PROJECTS["Maven"].with_(fee=5) | PROJECTS["RSpec"].with_(fee=5) | GO)
    config = config_of(detect([RepoFiles(files, None, {})]))
    assert "Maven (pom.xml), RSpec (Gemfile) are not run" in next(undetected(files))
    before, _, rest = render_config(config, {}, starters(files)).partition("from each line:\n")
    commented, _, after = rest.partition("[tests]")
    text = before + "\n" + re.sub(r"(?m)^# ", "", commented) + "[tests]" + after
    assert parse_config(text, "config.toml", files).test_gates == ("test", "maven", "rspec")


INSTALLED = [tool for tool, project in PROJECTS.items() if shutil.which(project.program)]

if INSTALLED and os.environ.get("BONDSMITH_LONG"):

    @pytest.mark.slow
    @pytest.mark.parametrize("tool", INSTALLED)
    def test_the_printed_config_passes_an_honest_change_and_holds_a_bent_test(tool, user):
        project = PROJECTS[tool]
        repo = make_repo(user.folder / "shop", project.with_(fee=5))
        write(repo, {".bondsmith/config.toml": printed_config(user.run("setup", cwd=repo, code=2).stderr)})
        commit(repo, {})
        git(repo, "switch", "-qc", "change")
        commit(repo, project.with_(fee=5, tax=2))
        user.run("check", cwd=repo)

        commit(repo, project.with_(fee=9, tax=2))
        conditions = user.json("check", cwd=repo, code=1)["conditions"]
        assert [each["condition"] for each in conditions if not each["holds"]] == ["old_tests_pass_on_new_code"]
