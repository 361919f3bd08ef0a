"""Tells from its path that a file is no part of what a project ships."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from bondsmith.facts.kinds import Harmless
from bondsmith.facts.results import within
from bondsmith.runners.commands.linters import KNOWN, config_patterns
from bondsmith.runners.kinds.other_languages import is_code
from bondsmith.runners.kinds.program import reader_of
from bondsmith.runners.kinds.versions import NUMBER
from bondsmith.runners.paths import matches
from bondsmith.runners.tables import JSON, TOML, file_type, table
from bondsmith.runners.tree import Tree, folder_of, join, parents


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Patterns, as in .gitignore.
_CI = _words("""
    /.github/ /.gitlab/ /.gitea/ /.forgejo/ /.circleci/ /.buildkite/ /.woodpecker/ /.azure-pipelines/ /.ci/
    /.builds/ /.semaphore/ /.tekton/ /.teamcity/ .gitlab-ci.yml .travis.yml .cirrus.yml .drone.yml .woodpecker.yml
    appveyor.yml .appveyor.yml azure-pipelines*.yml bitbucket-pipelines.yml Jenkinsfile cloudbuild.yaml codecov.y*ml
    .codecov.y*ml .coveralls.yml .readthedocs.y*ml readthedocs.y*ml renovate.json* .renovaterc*
    sonar-project.properties CODEOWNERS OWNERS .mergify.yml .goreleaser.y*ml goreleaser.y*ml
    release-please-config.json .release-please-manifest.json codspeed.y*ml release-plz.toml release.toml
    dist-workspace.toml cliff.toml bors.toml triagebot.toml tea.yaml dependabot.y*ml zizmor.y*ml .coderabbit.y*ml
    .deepsource.toml .codeclimate.y*ml .sonarcloud.properties .snyk .scrutinizer.yml .asf.yaml .gitbook.yaml""")
_PROJECTS = _words("""
    pyproject.toml setup.py setup.cfg package.json Cargo.toml go.mod pom.xml build.gradle build.gradle.kts
    composer.json deno.json""")
_MANIFESTS = _words("""
    pyproject.toml setup.cfg MANIFEST.in Pipfile *requirements*.txt *requirements*.in **/requirements/**/*.txt
    **/requirements/**/*.in constraints*.txt environment.y*ml environment-*.y*ml pixi.toml pylock*.toml uv.toml
    poetry.toml pdm.toml *.lock *.lockb *.lockfile package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml
    pnpm-workspace.yaml jsr.json deno.json deno.jsonc bower.json component.json lerna.json Cargo.toml go.mod go.sum
    go.work go.work.sum Gopkg.toml glide.yaml Gemfile *.gemspec composer.json pom.xml gradle-wrapper.properties
    libs.versions.toml packages.lock.json Directory.Packages.props flake.nix shell.nix Brewfile""")
_SETTINGS = _words("""
    .gitignore .gitattributes .gitkeep .keep .git-blame-ignore-revs .git_archival.txt .mailmap .editorconfig
    .*ignore .pre-commit-config.y*ml lefthook.y*ml .lefthook.y*ml .*-version .tool-versions .nvmrc .npmrc .yarnrc
    .yarnrc.yml .envrc .env.example .env.sample mise.toml .mise.toml rust-toolchain rust-toolchain.toml .coveragerc
    tox.ini tox.toml pytest.ini hatch.toml towncrier.toml .bumpversion.* tbump.toml .cz.* mkdocs.y*ml book.toml
    typedoc.json Doxyfile tsconfig*.json jsconfig*.json tsdoc.json api-extractor.json turbo.json nx.json .babelrc*
    .browserslistrc .swcrc .mocharc* .size-limit* .releaserc* .release-it.* .versionrc* .czrc .lintstagedrc*
    .huskyrc* .all-contributorsrc .oxfmtrc* .gitpod.* CITATION.cff .zenodo.json codemeta.json REUSE.toml Cross.toml
    tarpaulin.toml .tarpaulin.toml asv.conf.json *.code-workspace *.sublime-project *.iml .DS_Store .devcontainer.json
    devbox.json .cursorrules context7.json funding.json FUNDING.json SECURITY-INSIGHTS.yml CITATION.bib .taprc
    .attw.json .commitlintrc* .gitlint .ncurc* .pnpmfile.cjs .mockery.y*ml .licenserc.y*ml .style.yapf
    lychee.toml prek.toml zensical.toml knip.ts Cargo.lock.*""")
_TASKS = _words("""
    Makefile makefile GNUmakefile *.mk make.bat justfile Justfile .justfile Taskfile.y*ml Makefile.toml
    **/requirements/*.py runtests.py noxfile.py toxfile.py dodo.py fabfile.py magefile.go Rakefile Vagrantfile
    [Gg]ulpfile.* Gruntfile.* dangerfile.*""")
_TOOL_CONFIG = re.compile(
    r"\.?(babel|build|bunchee|bundle|changelog|commitlint|cypress|esbuild|jest|karma|lint-staged|playwright|release"
    r"|rolldown|rollup|rslib|stryker|taze|tsdown|tsup|typedoc|unbuild|vite|vitest|webpack|ava|bump|automd)"
    r"([.-][\w-]+)*\.(conf|config|workspace)(\.[\w-]+)*\.([cm]?[jt]s|json)"
)
_DOCKERFILE_FOR_WORK = re.compile(r"Dockerfile[.-](dev|tests?|ci|docs|lint)|(dev|tests?|ci|docs|lint)\.Dockerfile")
_STARTS_TESTS = re.compile(
    r"(?m)^(CMD|ENTRYPOINT)\b.*[ \"](pytest|tox|nox|(npm|yarn|pnpm|go|cargo|make)\W+test)\b"
    r"(?![\s\S]*^FROM)"
)
_CHORE_SCRIPT = re.compile(r"(\w+[-_])?(release|publish|bump|lint|format|test|tests|coverage|changelog)([-_]\w+)?\.sh")
_PROSE_NAME = re.compile(
    r"(?i)(\w+[-_])?(readme|change(s|log)|history|news|releases?([-_]?notes)?|releasing|(un)?licen[cs]es?|copying"
    r"|copyright|notices?|patents|authors|contribut(ors|ing)|maintainers|credits|thanks|code[-_]of[-_]conduct|security"
    r"|support|governance|todo|roadmap|upgrad(e|ing)|install|faq|notes|llms)([-_.][\w.-]+?)??"
    r"(?P<suffix>\.(md|markdown|mdx|rst|txt|adoc|rdoc|org))?"
)
_PROSE_ANYWHERE = re.compile(r"(?i)readme|(un)?licen[cs]e|copying|notice|change(s|log)|authors")
MARKUP = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".rdoc")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".avif", ".mp4", ".pdf")

_GO_PROGRAM = re.compile(rb"^package main\b|^//go:build (tools|ignore)", re.M)
# The keys of each manifest that name what is installed.
_INSTALLED = {
    "package.json": "main module browser bin exports files scripts.start scripts.install scripts.postinstall",
    "Cargo.toml": "lib bin package.build",
    "pyproject.toml": """project.scripts project.gui-scripts project.entry-points tool.poetry.scripts
        tool.poetry.packages tool.setuptools.packages tool.setuptools.script-files
        tool.hatch.build.targets.wheel.packages tool.hatch.build.targets.wheel.only-include""",
    "setup.cfg": "options.scripts options.packages",
}

# Names of folders.
_NEWS = re.compile(r"(?i)(upcoming_)?change(s|sets?|logs?)(\.d)?|news(fragments|\.d)?|release-?notes|licenses")
_SHOWS = re.compile(
    r"_?(docs?([-_](src|site))?|documentation|website|book|guide|man|(\w+[-_])?(examples?|bench(es|marks?)?)|demos?"
    r"|samples?|(sample|example|demo)[-_]\w+|playgrounds?|tutorials?|notebooks|perf|profiling|fuzz(ers?|ing)?|e2e"
    r"|cypress|(type|typing)[-_]?tests?|test-d)"
)
_BESIDE_CODE = re.compile(r".*\.(bench|benchmark|perf|stories|story|fuzz|cy|test-d)\.[cm]?[jt]sx?|tests\.[cm]?js")
_ONE_THAT_SHOWS = re.compile(r"(bench(marks?)?|examples?)\.([cm]?[jt]s|py)")
_SERVES = re.compile(r"_?(scripts?|tools|tooling|ci|hack|dev|devtools|xtask|release|maint|maintenance)")
_NOT_THE_PRODUCT = re.compile(r"(\b|_)(conf)?tests?\b|\btest_|^(docs?|examples?|scripts?|setup|noxfile)\b|^\.|\.config")
_HOLDS_CODE = frozenset(_words("src lib app source internal pkg cmd"))
_HOLDS_FEATURES = frozenset(_words("api components controllers features handlers modules pages routes server views"))
_HOLDS_CONTENT = re.compile(
    r"templates?|prompts?|skills|agents|commands|emails?|content|pages|static|public|locales?|data|resources"
)
_FOR_A_MODEL = re.compile(r"(?i)skill\.md|(.*[-_.])?prompts?\.md")
_DEPLOYED = frozenset(_words(".well-known .ebextensions .platform .streamlit .cargo .claude-plugin"))


class Places:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._unshipped_folder = tree, cache(self._find_unshipped_folder)

    def of(self, path: str) -> Harmless | None:
        """Returns what a file is, or None if it may be a part of the product."""
        name, folder = path.rpartition("/")[2], folder_of(path)
        if name.endswith((".pyi", ".d.ts", ".d.mts", ".d.cts", ".js.flow")) or name == "py.typed":
            return Harmless.TYPES
        if matches(_CI, path):
            return Harmless.CI
        if self._unshipped_folder(folder) and not self._is_declared(path):
            is_prose = path.endswith((*MARKUP, ".txt")) and not matches(_MANIFESTS, path)
            return Harmless.PROSE if is_prose else Harmless.UNSHIPPED
        if _BESIDE_CODE.fullmatch(name):
            return Harmless.UNSHIPPED
        if _ONE_THAT_SHOWS.fullmatch(path) and not self._is_declared(path) and self._has_code_outside(path):
            return Harmless.UNSHIPPED
        if name.upper() in ("VERSION", "VERSION.TXT") and NUMBER.fullmatch(self._tree.text(path).strip()):
            return Harmless.VERSION if self._is_project(folder) or self._is_project(folder_of(folder)) else None
        if _holds_templates(folder):
            return None
        if matches(_MANIFESTS, path) and not self._is_inside(folder):
            return Harmless.LOCKS if re.search(r"lock|shrinkwrap|\.sum$", name) else Harmless.MANIFESTS
        if self._is_settings(path) and not (reader_of(path) and self._is_declared(path)):
            return Harmless.SETTINGS
        return Harmless.PROSE if self._is_prose(path) else None

    def _is_inside(self, folder: str) -> bool:
        """Whether a folder is a part of a package, or holds what a program reads."""
        names = (each.rpartition("/")[2] for each in self._own_folders(folder))
        return self._in_package(folder) or any(map(_HOLDS_CONTENT.fullmatch, names))

    def _is_project(self, folder: str) -> bool:
        has_manifest = any(join(folder, name) in self._tree for name in _PROJECTS)
        return folder == "." or (has_manifest and not self._in_python_package(folder))

    def _own_folders(self, folder: str) -> Iterator[str]:
        """Yields a folder and those around it, up to its project's."""
        for each in (folder, *parents(folder)):
            if self._is_project(each):
                return
            yield each

    def _in_python_package(self, folder: str) -> bool:
        return any(join(each, "__init__.py") in self._tree for each in (folder, *parents(folder)) if each != ".")

    def _in_package(self, folder: str) -> bool:
        names = (each.rpartition("/")[2] for each in self._own_folders(folder))
        return not _HOLDS_CODE.isdisjoint(names) or self._in_python_package(folder)

    def _find_unshipped_folder(self, folder: str) -> str:
        """Returns the folder of docs, examples or a maintainer's tools that this one is in, if it is in one."""
        for each in reversed([folder, *parents(folder)][:-1]):
            name, around = each.rpartition("/")[2], folder_of(each)
            if self._in_package(around) or _holds_templates(around):
                break
            if around.rpartition("/")[2] in _HOLDS_FEATURES and not self._is_project(around):
                break  # `routes/book` is a part of an application
            is_hidden = name.startswith(".") and name not in _DEPLOYED and self._is_project(around)
            is_aside = _SHOWS.fullmatch(name) or (_SERVES.fullmatch(name) and self._is_project(around))
            if is_hidden or (is_aside and not self._is_library(each) and self._has_code_outside(each)):
                return each
        return ""

    def _is_library(self, folder: str) -> bool:
        """Whether a folder that has such a name is a package like any other, for users to import or run."""
        name = folder.rpartition("/")[2]
        if any(join(folder, each) in self._tree for each in ("models.py", "apps.py", "views.py")):  # a web app
            return not re.search(r"example|sample|demo", name)
        if re.search(r"^_|example|sample|bench|fuzz|test|xtask|^docs?$", name):
            return False
        if join(folder, "__init__.py") in self._tree:
            return not self._tree.is_folder(join(folder_of(folder), "src"))
        if join(folder, "src/lib.rs") in self._tree:
            return table(TOML.read(join(folder, "Cargo.toml"), self._tree), "package").get("publish") is not False
        go_files = (path for path in self._tree.under(folder, (".go",)) if not path.endswith("_test.go"))
        if not all(_GO_PROGRAM.search(self._tree.source(path)) for path in go_files):
            return not self._is_project(folder)
        manifest = JSON.read(join(folder, "package.json"), self._tree)
        return not manifest.get("private") and not {"exports", "bin"}.isdisjoint(manifest)

    def _has_code_outside(self, folder: str) -> bool:
        """Where all the code is in `scripts` or `pytest_benchmark`, that is the product."""
        others = (path for path in self._tree.files if not within(path, folder))
        return any((reader_of(path) or is_code(path)) and not _NOT_THE_PRODUCT.search(path) for path in others)

    def _is_declared(self, path: str) -> bool:
        """Whether a manifest names a file, or its folder, as a part of what is installed."""
        if path.endswith(MARKUP):
            return False
        top = self._unshipped_folder(folder_of(path))
        for project in filter(self._is_project, parents(top or path)):
            inside = path.removeprefix(f"{project}/")
            for word in self._installed(project):
                stem = re.sub(r"^\./|/?\*.*|/$|:.*", "", word)
                if stem in (inside, inside.removesuffix(".py").replace("/", ".")):
                    return True
                if stem and inside.startswith(f"{stem}/") and not re.search(r"doc|example|bench|^man", stem):
                    return True
        return False

    def _installed(self, project: str) -> Iterator[str]:
        for name, keys in _INSTALLED.items():
            data = kind.read(join(project, name), self._tree) if (kind := file_type(name)) else {}
            for *tables, key in (each.split(".") for each in keys.split()):
                yield from (word for each in _strings(table(data, *tables).get(key)) for word in each.split())
        yield from re.findall(r"[\w.]+:\w+", self._tree.text(join(project, "setup.cfg")))  # its entry points
        script = self._tree.text(join(project, "setup.py"))
        for listed in re.findall(r"""(?s)(?:scripts|packages)['"]?\s*[=:]\s*\[(.*?)\]""", script):
            yield from re.findall(r"[\w./:-]+", listed)

    def _is_settings(self, path: str) -> bool:
        name, folder = path.rpartition("/")[2], folder_of(path)
        if matches(_TASKS, path):
            compiles = re.search(r"\b(CC|CXX|CFLAGS|g?cc|clang)\b", self._tree.text(path))
            return not self._in_package(folder) and not (compiles and self._tree.under(folder, (".c", ".cc", ".cpp")))
        if self._is_project(folder) and (_TOOL_CONFIG.fullmatch(name) or _CHORE_SCRIPT.fullmatch(name)):
            return True
        if "Dockerfile" in name:
            is_for_work = _DOCKERFILE_FOR_WORK.fullmatch(name) or _STARTS_TESTS.search(self._tree.text(path))
            return bool(is_for_work) and not self._is_inside(folder)
        if re.fullmatch(r"(docker-)?compose[\w.-]*\.ya?ml", name):  # with nothing to build, it starts what tests need
            return self._is_project(folder) and not self._tree.named("Dockerfile")
        if matches(_SETTINGS, path):
            return name.startswith(".") or not self._is_inside(folder)
        return (name.startswith(".") or self._is_project(folder)) and _is_a_linters(name)

    def _is_beside_compiled_code(self, path: str) -> bool:
        """A page there is not installed with the program, so it ships only if the code names it."""
        folder = folder_of(path)
        is_page = path.endswith(MARKUP) and "prompt" not in folder
        return is_page and any(folder_of(each) == folder for each in self._tree.under(folder, (".rs", ".go")))

    def _is_prose(self, path: str) -> bool:
        name, folder = path.rpartition("/")[2], folder_of(path)
        folders = [each.rpartition("/")[2] for each in self._own_folders(folder)]
        known = _PROSE_NAME.fullmatch(name)
        is_known = bool(known and (known["suffix"] or re.fullmatch(r"[A-Z][A-Z\d_.-]+|Licen.e|Change[Ll]og", name)))
        if self._is_inside(folder) and not self._is_beside_compiled_code(path):
            return is_known and bool(_PROSE_ANYWHERE.match(name)) and "prompt" not in folder
        if reader_of(path) or is_code(path) or _FOR_A_MODEL.fullmatch(name):
            return False
        if folders[-1:] in (["news"], ["licenses"]) and path.endswith((".json", ".yml", ".yaml", ".csv", ".html")):
            return False
        if is_known or path.endswith(MARKUP) or any(map(_NEWS.fullmatch, folders)):
            return True
        readmes = (join(each, readme) for each in parents(path) for readme in ("README.md", "README.rst", "readme.md"))
        return path.endswith(_PICTURES) and any(name in self._tree.text(each) for each in readmes)


def _is_a_linters(name: str) -> bool:
    return any(fnmatchcase(name, each) for each in _linters_patterns() if each.partition("*")[0] in name)


@cache
def _linters_patterns() -> frozenset[str]:
    return frozenset(each for linter in KNOWN for each in config_patterns(linter))


def _holds_templates(folder: str) -> bool:
    """There, even a README or a manifest is the product."""
    return any(re.fullmatch(r"templates?([-_].*)?|.*\{\{.*", name) for name in folder.split("/"))


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        yield from (each for inner in (data.values() if isinstance(data, dict) else data) for each in _strings(inner))
