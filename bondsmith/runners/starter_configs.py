"""Finds the projects whose tests Bondsmith can judge only by their JUnit reports, and writes a config for each."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bondsmith.config.repo import ANY_JUNIT
from bondsmith.facts.results import within
from bondsmith.runners.paths import is_foreign, literal
from bondsmith.runners.tree import Tree, folder_of, join


@dataclass(frozen=True)
class Starter:
    """A test Gate for the user to read and try. Its paths are from the repo's root, but for `report` and `paths`."""

    tool: str
    manifest: str
    run: str
    paths: tuple[str, ...]
    canary_file: str
    canary: str
    report: str = "junit"
    needs: str = ""  # what the project must add
    install: str = ""

    def __str__(self) -> str:
        return f"{self.tool} ({self.manifest})"


def starters(tree: Tree) -> list[Starter]:
    """One for each such project that has tests, and is no part of another."""
    found = []
    for manifests, test_file, start in _TOOLS:
        for manifest in _outermost(tree, manifests):
            tests = (path for path in tree.under(folder_of(manifest)) if test_file.search(f"/{path}"))
            if test := min((path for path in tests if not _is_installed(path)), key=len, default=None):
                found.append(start(tree, manifest, test))
    return found


def render_starters(found: Sequence[Starter], *, alone: bool = True) -> str:
    """The text of a config, or else of Gates to add to one."""
    names = ["test"] if alone and len(found) == 1 else [*_names(found)]
    return "\n".join(map(_gate, names, found))


def _names(found: Sequence[Starter]) -> Iterator[str]:
    seen = Counter[str]()
    for name in (starter.tool.lower() for starter in found):
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"


def _gate(name: str, starter: Starter) -> str:
    import tomlkit  # slow to load

    folder = folder_of(starter.manifest)
    keys: dict[str, object] = {
        "role": name != "test" and "test",
        "cwd": folder != "." and folder,
        "before": starter.install,
        "run": tomlkit.string(starter.run, literal=True),
        "report": starter.report,
        "runner": ANY_JUNIT,
        "paths": list(starter.paths),
        "canary": {"file": starter.canary_file, "text": tomlkit.string(starter.canary, literal=True, multiline=True)},
    }
    heading = f"# {starter.tool}" + (f". It needs {starter.needs}." if starter.needs else "")
    return f"{heading}\n" + tomlkit.dumps({"gates": {name: {key: value for key, value in keys.items() if value}}})


def _outermost(tree: Tree, names: re.Pattern[str]) -> Iterator[str]:
    manifests = (path for path in tree.files if names.fullmatch(path.rpartition("/")[2]) and not is_foreign(path))
    folders: list[str] = []
    for path in sorted(manifests, key=lambda path: (path.count("/"), path)):
        if not any(within(path, folder) for folder in folders):
            folders.append(folder_of(path))
            yield path


def _is_installed(path: str) -> bool:
    return not {"vendor", "node_modules"}.isdisjoint(path.split("/"))


def _java_canary(tree: Tree, test: str) -> tuple[str, str]:
    """A class in the package of an existing test, for the framework that this uses."""
    source, root = tree.text(test), re.sub(r"(src/test)/.*", r"\1", test)
    package = found[1] if (found := re.search(r"^package ([\w.]+)", source, re.M)) else ""
    frameworks = {"org.junit.jupiter": "org.junit.jupiter.api", "org.testng": "org.testng.annotations"}
    framework = next((name for sign, name in frameworks.items() if sign in source), "org.junit")
    text = f"""\
public class Canary{{name}}Test {{
    @{framework}.Test
    public void test{{name}}() {{
        throw new AssertionError("1 is not 2");
    }}
}}
"""
    file = join(root, "java", *package.split("."), "Canary{name}Test.java")
    return file, f"package {package};\n\n{text}" if package else text


def _program(tree: Tree, manifest: str, wrapper: str, installed: str) -> str:
    return f"./{wrapper}" if join(folder_of(manifest), wrapper) in tree else installed


def _maven(tree: Tree, manifest: str, test: str) -> Starter:
    run = f"{_program(tree, manifest, 'mvnw', 'mvn')} --batch-mode test -Dmaven.test.failure.ignore=true"
    report = "**/target/surefire-reports/TEST-*.xml"
    return Starter("Maven", manifest, run, ("**/src/test/",), *_java_canary(tree, test), report)


def _gradle(tree: Tree, manifest: str, test: str) -> Starter:
    run = f"{_program(tree, manifest, 'gradlew', 'gradle')} test --continue --no-daemon --no-build-cache"
    report = "**/build/test-results/**/TEST-*.xml"
    return Starter("Gradle", manifest, run, ("**/src/test/",), *_java_canary(tree, test), report)


def _rspec(tree: Tree, manifest: str, test: str) -> Starter:
    folder = folder_of(manifest)
    gemfile = tree.text(join(folder, "Gemfile"))
    formats = '--format progress --format RspecJunitFormatter --out "$BONDSMITH_REPORT"'
    return Starter(
        "RSpec",
        manifest,
        f"{'bundle exec rspec' if gemfile else 'rspec'} --no-fail-fast {formats}",
        ("spec/", ".rspec"),
        join(folder_of(test), "{name}_spec.rb"),
        "RSpec.describe '{name}' do\n  it('fails') { expect(1).to eq(2) }\nend\n",
        needs="" if "rspec_junit_formatter" in gemfile else "the gem rspec_junit_formatter",
    )


def _phpunit(tree: Tree, manifest: str, test: str) -> Starter:
    by_composer = "phpunit" in tree.text(join(folder_of(manifest), "composer.json"))
    canary = """\
<?php

final class Canary{name}Test extends PHPUnit\\Framework\\TestCase
{
    public function test{name}(): void
    {
        $this->assertSame(1, 2);
    }
}
"""
    return Starter(
        "PHPUnit",
        manifest,
        f'{"vendor/bin/phpunit" if by_composer else "phpunit"} --log-junit "$BONDSMITH_REPORT"',
        ("tests/", "test/", "Tests/", "phpunit.*", "!vendor/"),
        join(folder_of(test), "Canary{name}Test.php"),
        canary,
        install="composer install --no-interaction" if by_composer else "",
    )


def _dotnet(tree: Tree, manifest: str, test: str) -> Starter:
    projects = [path for path in tree.under(folder_of(manifest), (".csproj",)) if _DOTNET_TESTS.search(f"/{path}")]
    source = tree.text(test).lower()
    marks = {"nunit": ("", "[NUnit.Framework.Test]"), "mstest": (f"[{_MSTEST}.TestClass]\n", f"[{_MSTEST}.TestMethod]")}
    on_class, on_method = next((each for name, each in marks.items() if name in source), ("", "[Xunit.Fact]"))
    canary = f"""\
{on_class}public class Canary{{name}}
{{
    {on_method}
    public void Test{{name}}() => throw new System.Exception("1 is not 2");
}}
"""
    return Starter(
        "dotnet",
        manifest,
        'dotnet test --logger "junit;LogFileName={assembly}.{framework}.junit.xml"',
        (*(f"{literal(folder_of(path))}/" for path in projects), "!bin/", "!obj/"),
        join(folder_of(test), "Canary{name}.cs"),
        canary,
        "**/TestResults/*.junit.xml",
        needs="" if "junitxml.testlogger" in source else "the package JunitXml.TestLogger in each test project",
    )


_MSTEST = "Microsoft.VisualStudio.TestTools.UnitTesting"
_JVM_TESTS = re.compile(r"/src/test/.*(Tests?|Spec|/Test\w+)\.(java|kt|groovy|scala)$")
_DOTNET_TESTS = re.compile(r"/[^/]*(Test|Spec)[^/]*\.csproj$")
# The names of a project's manifest, the path of one of its tests, and what makes its Gate of those two.
_TOOLS: tuple[tuple[re.Pattern[str], re.Pattern[str], Callable[[Tree, str, str], Starter]], ...] = (
    (re.compile(r"pom\.xml"), _JVM_TESTS, _maven),
    (re.compile(r"(build|settings)\.gradle(\.kts)?"), _JVM_TESTS, _gradle),
    (re.compile(r"\.rspec|Gemfile|.+\.gemspec"), re.compile(r"/spec/.*_spec\.rb$"), _rspec),
    (re.compile(r"phpunit\.(xml|xml\.dist|dist\.xml)"), re.compile(r"Test\.php$"), _phpunit),
    (re.compile(r".+\.(slnx?|csproj)"), _DOTNET_TESTS, _dotnet),
)
