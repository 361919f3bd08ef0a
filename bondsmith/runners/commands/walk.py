"""Follows a Gate's command through the files of a tree, and notes all that has a say in its verdict.

It errs towards noting too much: a file that is noted, and has changed, costs one more run.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise, product

from bondsmith.config.repo import Gate
from bondsmith.runners.commands import linters, scripts
from bondsmith.runners.commands.places import Place
from bondsmith.runners.commands.scripts import SOURCES, Standing, Use
from bondsmith.runners.commands.task_runners import TASK_RUNNERS, TaskRunner
from bondsmith.runners.port import Runner
from bondsmith.runners.recipes import Recipes
from bondsmith.runners.registry import runners
from bondsmith.runners.shell import UNKNOWN, Command, Variables, commands
from bondsmith.runners.tables import JSON, Key, table
from bondsmith.runners.tree import Tree, folder_of, join, parents, relative

MAX_DEPTH = 40
MAX_LINKS = 10
Words = Sequence[str]

_PACKAGE = "package.json"
_MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini", _PACKAGE, "Cargo.toml")
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_JUSTFILES = ("justfile", "Justfile", "JUSTFILE", ".justfile")
_SHELL_SUFFIXES = (".sh", ".bash", ".zsh")
_CONFIG_SUFFIXES = (".toml", ".ini", ".cfg", ".conf", ".json", ".jsonc", ".yaml", ".yml", "rc")
_IS_SHELL = re.compile(rb"#!.*\b(ba|da|z|k)?sh\b|(?!#!)")
_WRAPPERS = re.compile(
    r"env|exec|command|time|timeout|nice|nohup|xargs|sudo|flock|xvfb-run|cross-env|dotenv"
    r"|uvx?|poetry|pipenv|pipx|pdm|hatch|rye|pixi|conda|bundle|npx|pnpx|bunx|coverage|nyc|c8"
)
_ONLY_DATA = re.compile(r"echo|printf|test|\[|which|type|cp|mv|rm|mkdir|touch|chmod|ls|git|diff|cmp|pip3?|wc|tee")
_TRIVIAL = re.compile(r"echo|printf|true|:|exit|return|cp|mv|rm|mkdir|cat|set|test|\[|wait|kill")
_MAY_LINT = re.compile(r"\b(\w*lint|type-?check|check|fmt|format)\b")
_CONFIG_OPTION = re.compile(r"-[cfp]|--(.*config.*|rcfile|project|.*ignore-(path|file)|.*-from|.*baseline.*|rules?)")
_LIST_OF_RULES = re.compile(r"(?i)(allow(ed|list)|(white|black|deny)list|banned|forbidden|baseline|suppress)[^/]*$")
_STRINGS = re.compile(r"""(["'`])((?:(?!\1)[^\\\n]|\\.){1,500})\1""")
_ALL_PACKAGES = re.compile(r"-r|-ws?|-F|--recursive|--workspaces?(=.*)?|--filter(=.*)?|workspaces?")


class Walk:
    """What one Gate runs. A path that it notes need not be in the tree: a file that came to be there would count."""

    def __init__(self, gate: Gate, runner: Runner | None, tree: Tree, setup: str = "") -> None:
        self.gate, self.runner, self.tree = gate, runner, tree
        self.scripts: dict[str, Use] = {}  # programs, of which some may be the code under test
        self.files: dict[str, Standing] = {}  # recipes, config and lists of rules
        self.keys: dict[str, set[Key]] = defaultdict(set)  # by a manifest's path, with "*/" for any folder
        self.linters: set[str] = set()
        self.programs: set[str] = set()  # that it looks for on PATH
        self.modules: dict[tuple[str, str], Standing] = {}  # by folder and name: a module there would be loaded
        self.folders: set[str] = set()  # that it runs in
        self._simple: list[Command] = []  # those that lead to no others, in order
        self._variables: Variables = {
            name: [re.sub(r"\$\{[^}]*\}|\$\w+", UNKNOWN, value)] for name, value in gate.env.items()
        }
        self._seen: set[object] = set()
        if setup:  # it can put anything in the place of the Gate's tools
            self._shell(setup, Place(tree, (".",)))
            self._simple.clear()
        for source in filter(None, (gate.before, gate.run)):
            self._shell(source, Place(tree, (gate.cwd,)))

    def standing(self, path: str) -> Standing:
        """Says how sure it is that a file judges. What only the code under test runs is code too."""
        if path in self.files or not (use := self.scripts.get(path)):
            return self.files.get(path, Standing.CODE)
        own = scripts.standing_of(path, use, self.tree, self.scripts)
        return min(own, self.standing(use.by)) if use.by and own else own

    @property
    def search_path(self) -> list[str]:
        """The folders of the tree that it puts on PATH."""
        return self._listed("PATH")

    @property
    def goes_on_after_the_runner(self) -> bool:
        """Whether its command has more to do, that it does only if the tests pass."""
        work = [each for each in self._simple if not _TRIVIAL.fullmatch(each.words[0])]
        own = rf"BONDSMITH_REPORT|{self.runner.command}" if self.runner else "BONDSMITH_REPORT"
        for pattern in (own, r"test|spec|mocha|unit"):
            if found := [index for index, each in enumerate(work) if re.search(pattern, each.source)]:
                return any(each.needs_success for each in work[found[0] + 1 :])
        return False

    # Commands

    def _shell(self, source: str, place: Place, *, follows: bool = False, stops_on_error: bool = False) -> None:
        """Follows shell source. One that `follows` is run only if what came before it has passed."""
        places: dict[tuple[int, ...], Place] = {(): place.deeper()}  # by the subshells around
        for index, command in enumerate(commands(source, self._variables, stops_on_error=stops_on_error)):
            place = places[max((each for each in places if command.subshells[: len(each)] == each), key=len)]
            if command.words[0] in ("cd", "pushd", "popd"):
                places[command.subshells] = place.moved(command.words[-1])
                continue
            first = len(self._simple)
            self._command(command.words, place, command.stdin)
            if len(self._simple) == first:
                self._simple.append(command)
            if command.needs_success or (follows and not index):
                self._simple[first] = replace(self._simple[first], needs_success=True)

    def _command(self, words: Words, place: Place, stdin: str = "") -> None:
        if place.depth > MAX_DEPTH:
            return
        place, program, arguments, name = place.deeper(), words[0], words[1:], words[0].rpartition("/")[2]
        self.folders.update(place.folders)
        self.programs.add(program)
        self._lists(arguments, place)
        on_path = [path for folder in self.search_path if (path := join(folder, program)) in self.tree]
        paths = place.paths(program) if "/" in program else on_path
        if any(map(place.exists, paths)) or ("/" in program and not self._is_known(name)):
            self._run(paths, arguments, place)
            self._wrapped(arguments, place, runs_files=False)
        elif handler := self._handler(name):
            handler(name, [*arguments, *filter(None, [stdin])], place)
        elif name == "cat":  # perhaps into a shell
            self._shell_files(arguments, place)
        elif not _ONLY_DATA.fullmatch(name):
            self._other(name, arguments, place)

    def _handler(self, name: str) -> Callable[[str, Words, Place], None] | None:
        handlers = {
            r"(ba|da|z|k)?sh|\.|source|eval": self._by_shell,
            r"python[\d.]*|pypy3?": self._by_python,
            r"node|tsx|ts-node|deno|zx|ruby|perl|php|lua|pwsh": self._by_interpreter,
            r"g?make": self._by_make,
            r"just": self._by_just,
            r"npm|pnpm|yarn|bun": self._by_package_manager,
            r"run-[sp]|npm-run-all2?|concurrently": self._by_script_names,
            r"cargo": self._by_cargo,
            r"go": self._by_go,
            r"[ef]?grep|[gm]?awk|sed|jq": self._by_filter,
            r"run-parts|find": self._by_folder,
        }
        return next((handler for pattern, handler in handlers.items() if re.fullmatch(pattern, name)), None)

    def _is_known(self, name: str) -> bool:
        return bool(self._handler(name) or linters.linter_named(name) or name in TASK_RUNNERS or name in runners())

    def _other(self, name: str, arguments: Words, place: Place) -> None:
        """Follows a linter, a task runner, a program that starts another, or one of which nothing is known."""
        if linter := linters.linter_named(name):
            self._linter(linter, arguments, place)
        if any(word.startswith("--cov") for word in arguments):
            self.linters.add("coverage")
        if task_runner := TASK_RUNNERS.get(name):
            self._by_task_runner(task_runner, arguments, place)
        is_wrapper = bool(_WRAPPERS.fullmatch(name))
        if (is_wrapper or not self._is_known(name)) and self._wrapped(arguments, place, runs_files=is_wrapper):
            return
        if not linter:
            self._configs(arguments, place, Standing.LIKELY)
            self._shell_files(arguments, place)
        if not self._is_known(name) and _MAY_LINT.search(" ".join([name, *arguments[:3]])):
            self.linters.update(linters.KNOWN)  # as `next lint` does, it may start any

    def _wrapped(self, words: Words, place: Place, *, runs_files: bool) -> bool:
        """Follows the command that begins somewhere among a program's arguments, and says whether there is one."""
        for index, (option, word) in enumerate(pairwise(["", *words])):
            if assigned := re.fullmatch(r"(\w+)=(.*)", word):
                self._variables[assigned[1]] = [assigned[2]]
            elif option in ("--directory", "--project", "-C", "--chdir"):
                place = place.moved(word)
            elif option in ("--with", "--from", "--package", "-p", "--group", "--extra", "--source") or word == ".":
                continue
            elif runs_files and word in ("-m", "-c"):
                (self._by_python if word == "-m" else self._by_shell)("", words[index:], place)
                return True
            elif self._is_known(word.rpartition("/")[2]) and not self.tree.is_folder(join(place.folder, word)):
                self._command(words[index:], place)
                return True
            elif runs_files and self._is_program(word, place):
                self._run(place.paths(word), words[index + 1 :], place)
                return True
            elif runs_files:
                self.programs.add(word)
        return False

    def _is_program(self, word: str, place: Place) -> bool:
        by_content = (self.tree.source(path).startswith(b"#!") for path in place.found(word))
        return word.endswith((*SOURCES, *_SHELL_SUFFIXES)) or any(by_content)

    def _by_shell(self, name: str, arguments: Words, place: Place) -> None:
        rest = [word for option, word in pairwise(["", *arguments]) if not re.fullmatch(r"[-+]\w*o", option)]
        if not (first := next((word for word in rest if not word.startswith(("-", "+"))), "")):
            return
        index = arguments.index(first)
        options = "".join(word for word in arguments[:index] if re.fullmatch(r"-\w+", word))
        if name == "eval" or "\n" in first or "c" in options:
            self._shell(" ".join(arguments) if name == "eval" else first, place, stops_on_error="e" in options)
        elif "n" not in options:  # which only parses
            self._run(place.paths(first), arguments[index + 1 :], place)

    def _by_python(self, name: str, arguments: Words, place: Place) -> None:
        for index, (option, word) in enumerate(pairwise(["", *arguments])):
            rest = arguments[index + 1 :]
            if module := re.fullmatch(r"-[BEIOSbdqsu]*m(.*)", word):
                self._module([*filter(None, [module[1]]), *rest], place)
            elif option == "-c" or "\n" in word:
                self._python_source(word, place.folder, place)
            elif word.startswith("-") or option in ("-W", "-X"):
                continue
            else:
                self._run(place.found(f"{word}/__main__.py") or place.paths(word), rest, place)
            return

    def _module(self, words: Words, place: Place) -> None:
        """Follows `python -m`, which looks in the working folder before it looks among the installed packages."""
        name, roots = "".join(words[:1]), self._import_roots(place.folder)
        stems = [join(root, name.replace(".", "/")) for root in (*roots, join(place.folder, "src"))]
        if own := [path for stem in stems for path in (f"{stem}/__main__.py", f"{stem}.py") if path in self.tree]:
            self._run(own[:1], words[1:], place)
        elif top := name.partition(".")[0]:
            self._may_shadow(roots, [top])
            self._other(top, words[1:], place)

    def _by_interpreter(self, name: str, arguments: Words, place: Place) -> None:
        if name == "deno" and "".join(arguments[:1]) in ("lint", "fmt", "check"):
            self._linter(name, arguments, place)
        elif "--run" in arguments:
            self._by_package_manager("npm", arguments, place)
        elif not {"--test", "--check", "-c"}.intersection(arguments[:1]):
            for index, (option, word) in enumerate(pairwise(["", *arguments])):
                if word == "--test":
                    break
                if not word.startswith("-") and word != "run":
                    self._program_file(word, arguments[index + 1 :], place)
                    if option not in ("-r", "--require", "--import", "--loader"):
                        break

    def _program_file(self, word: str, arguments: Words, place: Place) -> None:
        if "node_modules/" in word and (linter := next(filter(None, map(linters.linter_named, word.split("/"))), None)):
            self._linter(linter, arguments, place)
        self._run([path for end in ("", ".js", "/index.js") for path in place.found(word + end)][:1], arguments, place)

    def _by_make(self, name: str, arguments: Words, place: Place) -> None:
        self._by_recipes(Recipes(is_make=True), _MAKEFILES, arguments, place, ("-C", "--directory"))

    def _by_just(self, name: str, arguments: Words, place: Place) -> None:
        for folder in place.around:
            if any(join(folder, name) in self.tree for name in _JUSTFILES):
                place = place.at(folder)
                break
            self._note((join(folder, name) for name in _JUSTFILES), Standing.LIKELY)
        self._by_recipes(Recipes(is_make=False), _JUSTFILES, arguments, place, ("-d", "--working-directory"))

    def _by_recipes(self, recipes: Recipes, names: Words, arguments: Words, place: Place, moves: Words) -> None:
        """Follows a target, in the file that an option gives or in one of the usual `names`."""
        for folder in _values(arguments, *moves):
            place = place.moved(folder)
        given = _values(arguments, "-f", "--file", "--makefile", "--justfile")
        valued = {*given, *_values(arguments, *moves)}
        targets = [word for word in arguments if not re.match(r"-|\d+$|.*=", word) and word not in valued]
        with_one = (each for each in place.folders if any(join(each, name) in self.tree for name in given or names))
        place = place.at(next(with_one, place.folder))
        waiting, done = [join(place.folder, name) for name in given or names], set[str]()
        standing = Standing.SURE if any(map(place.exists, waiting)) else Standing.LIKELY
        if not self._is_new((*waiting, *targets)):
            return
        while waiting:
            if (path := self._behind_links(waiting.pop())) not in done:
                done.add(path)
                beside = place.at(place.folder, folder_of(path))
                waiting += (each for name in recipes.read(self.tree.text(path)) for each in beside.paths(name))
        self._note(done, standing)
        for line in recipes.commands(targets):
            self._shell(line, place, follows=True)

    def _by_package_manager(self, name: str, arguments: Words, place: Place) -> None:
        for folder in _values(arguments, "--prefix", "-C", "--cwd", "--dir"):
            place = place.moved(folder)
        settings = (join(folder, each) for folder in place.around for each in (".npmrc", ".yarnrc", ".yarnrc.yml"))
        self._note(settings, Standing.SURE)
        manifests = self._manifests(place, everywhere=any(map(_ALL_PACKAGES.fullmatch, arguments)))
        known = {script for path in manifests for script in self._scripts_of(path)}
        words = ["test" if word == "t" else word for word in arguments]
        if words[:1] in (["ci"], ["install"], ["i"]):
            self._install_scripts(self._manifests(place, everywhere=True), place)
        elif not {"exec", "dlx", "x"}.isdisjoint(words) or not (called := [word for word in words if word in known]):
            for manifest, word in product(manifests[:1], filter(linters.linter_named, words)):
                self.keys[manifest].add(("scripts", word))  # `yarn eslint` would run a script of that name instead
            self._wrapped(arguments, place, runs_files=True)
        else:
            self._configs(words[words.index(called[0]) :], place, Standing.LIKELY)
            self._package_scripts(called[:1], manifests, place)

    def _install_scripts(self, manifests: Words, place: Place) -> None:
        for manifest, name in product(manifests, _ON_INSTALL):
            self.keys[manifest].add(("scripts", name))
        self._package_scripts(_ON_INSTALL, manifests, place)

    def _by_script_names(self, name: str, arguments: Words, place: Place) -> None:
        for word in (word for word in arguments if not word.startswith("-")):
            if name == "concurrently" and not re.match(r"\w+:\S+$", word):
                self._shell(word, place)
            else:
                names = re.sub(r"^(npm|pnpm|yarn):", "", word).split()[:1]
                self._package_scripts(names, self._manifests(place, everywhere=False), place)

    def _manifests(self, place: Place, *, everywhere: bool) -> list[str]:
        """Returns the package.json that a command uses, and notes each nearer one that would be used if it came."""
        nearest = []
        for path in (join(folder, _PACKAGE) for folder in place.around):
            if path in self.tree:
                nearest = [path]
                break
            self._note([path], Standing.LIKELY)
        others = (path for path in self.tree.named(_PACKAGE) if "node_modules/" not in path) if everywhere else ()
        return list(dict.fromkeys([*nearest, *others]))

    def _scripts_of(self, manifest: str) -> dict[str, str]:
        return {name: str(source) for name, source in table(JSON.read(manifest, self.tree), "scripts").items()}

    def _package_scripts(self, patterns: Words, manifests: Words, place: Place) -> None:
        for manifest, pattern in ((manifest, pattern) for pattern in patterns for manifest in manifests):
            own = self._scripts_of(manifest)
            for script in (each for each in own if fnmatchcase(each, pattern) and self._is_new((manifest, each))):
                for name in (f"pre{script}", script, f"post{script}"):
                    self.keys[manifest].add(("scripts", name))
                    self._shell(own.get(name, ""), place.at(folder_of(manifest)), follows=True)

    def _by_task_runner(self, runner: TaskRunner, arguments: Words, place: Place) -> None:
        self._configs(arguments, place, Standing.SURE)
        if runner.hides_linters:
            self.linters.update(linters.KNOWN)
        if runner.runs_package_scripts:
            self._package_scripts(arguments, self._manifests(place, everywhere=True), place)
        for folder in (each for each in place.around if self._is_new((runner, each))):
            for path in (join(folder, name) for name in runner.files):
                self._note([path], Standing.SURE)
                self._read(self._behind_links(path), replace(place.at(folder), by=path))
            for name, key in runner.keys:
                self.keys[join(folder, name)].add(key)
            for source in runner.commands(folder, self.tree):
                self._shell(source, place.at(folder), stops_on_error=True)

    def _by_cargo(self, name: str, arguments: Words, place: Place) -> None:
        self.keys["*/Cargo.toml"] |= {("lints",), ("workspace", "lints")}
        settings = (join(folder, ".cargo", each) for folder in place.around for each in ("config", "config.toml"))
        self._note(settings, Standing.SURE)
        for word, linter in (("clippy", "clippy"), ("fmt", "rustfmt"), ("deny", "cargo-deny")):
            if word in arguments:
                self._linter(linter, arguments, place)
        if "xtask" in arguments:
            self._run(place.found("xtask/src/*.rs"), (), place)

    def _by_go(self, name: str, arguments: Words, place: Place) -> None:
        match [word for word in arguments if not word.startswith("-")]:
            case ["run" | "tool", package, *_]:
                files = place.found(package if package.endswith(".go") else f"{package}/*.go")
                self._run(files, arguments[arguments.index(package) + 1 :], place)
                if not files and (linter := linters.linter_named(package)):
                    self._linter(linter, arguments, place)

    def _by_filter(self, name: str, arguments: Words, place: Place) -> None:
        for option, value in _options(arguments):
            if re.fullmatch(r"-[a-zA-Z]*f|--file|--from-file|--exclude-from", option):
                self._note(place.found(value), Standing.SURE)

    def _by_folder(self, name: str, arguments: Words, place: Place) -> None:
        """Follows a program that runs each file of a folder."""
        if name == "run-parts" or {"sh", "bash", "{}"}.intersection(_values(arguments, "-exec")):
            for folder in [word for word in arguments if not word.startswith("-")][:1]:
                self._run(place.found(f"{folder}/*"), (), place)
        self._wrapped(arguments, place, runs_files=False)

    # Config

    def _linter(self, linter: str, arguments: Words, place: Place) -> None:
        self.linters.add(linter)
        self._configs(arguments, place, Standing.SURE)

    def _configs(self, arguments: Words, place: Place, standing: Standing) -> None:
        """Notes the files that options name as config. A manifest has keys for that, and is not all config."""
        for option, value in _options(arguments):
            takes_only_config = standing is Standing.SURE and option.startswith("--")
            is_config = takes_only_config or value.endswith(_CONFIG_SUFFIXES) or "config" in value
            if _CONFIG_OPTION.fullmatch(option) and is_config and not value.endswith(_MANIFESTS):
                self._note(place.found(value), standing)

    def _lists(self, words: Iterable[str], place: Place) -> None:
        """Notes the lists of what is banned or excused that some words name."""
        for word in (word.rpartition("=")[2] for word in words):
            if _LIST_OF_RULES.search(word) and not word.endswith((*SOURCES, ".go", ".rs", ".md")):
                self._note(place.found(word) or place.found(f"{UNKNOWN}/{word}"), Standing.LIKELY)

    def _shell_files(self, words: Words, place: Place) -> None:
        """Notes the shell scripts that are given to a program which may run them."""
        named = (path for word in words if word.endswith(_SHELL_SUFFIXES) for path in place.found(word))
        self._note((path for path in named if not scripts.is_plainly_code(path, Use(), self.tree)), Standing.LIKELY)

    # Scripts

    def _run(self, paths: Iterable[str], arguments: Words, place: Place) -> None:
        """Notes and follows the programs at these paths, but for the code under test and the runner's own tests."""
        for path in map(self._behind_links, paths):
            use = Use(place.by, tuple(arguments))
            is_test = self.runner and path.endswith(self.runner.suffixes) and self.runner.is_test(path)
            if path not in self.scripts and not is_test and not scripts.is_plainly_code(path, use, self.tree):
                self.scripts[path] = use
                self._read(path, replace(place.deeper(), by=path))

    def _read(self, path: str, place: Place) -> None:
        source, name = self.tree.source(path), path.rpartition("/")[2]
        if not source or b"\0" in source or place.depth > MAX_DEPTH:
            return
        if name.endswith(_SHELL_SUFFIXES) or ("." not in name[1:] and _IS_SHELL.match(source)):
            self._shell(self.tree.text(path), place)
        elif name.endswith(".py") or re.match(rb"#!.*python", source):
            self._python_source(self.tree.text(path), folder_of(path), place)
        else:
            self._mentions(self.tree.text(path), place)
        self._run(sorted(scripts.imported_by(path, self.tree)), (), place)

    def _python_source(self, source: str, folder: str, place: Place) -> None:
        lines = re.findall(r"(?:^|;)\s*(?:from\s+(\w+)|import\s+([\w., ]+))", source, re.M)
        names = {name for line in lines for name in re.findall(r"(?:^|,)\s*(\w+)", "".join(line))}
        packages = set(map(scripts.stem_of, self.tree.named("__init__.py")))
        self.linters.update(names.intersection(linters.KNOWN))
        self._may_shadow(self._import_roots(folder), [n for n in names - packages if not self.tree.named(f"{n}.py")])
        self._mentions(source, place)

    def _mentions(self, source: str, place: Place) -> None:
        """Follows what the strings of a program name, since that is how it would start another."""
        words = dict.fromkeys(word for found in _STRINGS.finditer(source) for word in found[2].split())
        named = [word for word in words if word in linters.KNOWN]
        self.linters.update(named)
        if "-m" in words:
            self._may_shadow(self._import_roots(place.folder), named)
        self._lists(words, place)
        for word in (word for word in words if word.endswith(_SHELL_SUFFIXES)):
            self._run(place.found(f"{UNKNOWN}/{word}"), (), place)

    def _import_roots(self, folder: str) -> list[str]:
        """Returns the folders of the tree that Python looks in before its installed packages."""
        added = (self.gate.cwd, join(self.gate.cwd, "src")) if self.runner else ()
        return [folder, *self._listed("PYTHONPATH"), *added]

    def _may_shadow(self, roots: Words, names: Words) -> None:
        """Notes the modules that a new file in these folders would replace: those named, and those that tools import.

        A test Gate is spared the standard library: a project may add a `calendar.py`, and the canary guards its runner.
        """
        imported = linters.TEST_LIBRARIES if self.runner else {*linters.PYTHON_LIBRARIES, *sys.stdlib_module_names}
        standings = {name: Standing.SURE if self._is_known(name) else Standing.LIKELY for name in names}
        standings |= dict.fromkeys(imported, Standing.SURE)
        self.modules |= {(root, name): standing for root in roots for name, standing in standings.items()}

    # Notes

    def _is_new(self, step: object) -> bool:
        is_new = step not in self._seen
        self._seen.add(step)
        return is_new

    def _note(self, paths: Iterable[str], standing: Standing) -> None:
        for path in map(self._behind_links, paths):
            self.files[path] = max(standing, self.files.get(path, standing))

    def _behind_links(self, path: str) -> str:
        """Returns where a path leads, and notes each link and submodule on the way, since they decide that."""
        for _ in range(MAX_LINKS):
            if not (entry := next(filter(self.tree.leads_elsewhere, (*parents(path), path)), None)):
                break
            self.files[entry] = Standing.SURE
            if not self.tree.is_link(entry):
                break
            path = join(folder_of(entry), self.tree.text(entry), relative(path, entry))
        return path

    def _listed(self, variable: str) -> list[str]:
        """Returns the folders of the tree that a variable such as PATH may list."""
        entries = (entry for value in self._variables.get(variable, ()) for entry in value.split(":"))
        inner = (entry.lstrip(f"{UNKNOWN}/") or "." for entry in entries if entry != UNKNOWN and entry[:1] != "/")
        return [join(folder, entry) for entry in inner for folder in dict.fromkeys((self.gate.cwd, "."))]


def _options(words: Words) -> list[tuple[str, str]]:
    """Pairs each option with what may be its value."""
    options = ((*word.partition("="), after) for word, after in pairwise([*words, ""]) if word.startswith("-"))
    return [(option, value if equals else after) for option, equals, value, after in options]


def _values(words: Words, *options: str) -> list[str]:
    return [value for option, value in _options(words) if option in options]
