"""Follows shell source down to the programs that it starts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bondsmith.runners.recipes import Recipes
from bondsmith.runners.shell import UNKNOWN, Variables, commands
from bondsmith.runners.tree import Tree, join

ROOT = "/\x01"  # stands in a word for the absolute path of the checkout
MAX_DEPTH = 4
MAX_INCLUDES = 20
RECIPE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_RUNS_THE_REST = re.compile(r"(uv|poetry|pipenv|pdm|hatch|rye) run( |$)|(env|exec|time|command)( |$)")
_TAKES_A_VALUE = re.compile(
    r"-[pu]|--(with(-editable|-requirements)?|python|(only-|no-)?group|extra|package|resolution|prerelease|index)"
)
_OWN_ARGUMENTS = re.compile(r'"\$(?:@|\{@\})"|\$[@*]|\$\{[@*]\}')
_IS_SHELL = re.compile(rb"#!.*\b(ba|da|z)?sh\b")


@dataclass(frozen=True)
class Invocation:
    """A program with its arguments. `UNKNOWN` stands for each part that is known only when it runs."""

    words: tuple[str, ...] = ()
    folder: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    is_conditional: bool = False

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]

    def path(self, word: str) -> str:
        """The path from the repo's root that a word stands for."""
        return join(".", word.removeprefix(ROOT).lstrip("/")) if word.startswith(ROOT) else join(self.folder, word)

    def with_env(self, env: Mapping[str, str]) -> "Invocation":
        return replace(self, env={**self.env, **env})

    def moved(self, word: str) -> "Invocation":
        return replace(self, folder=self.path(word))


Job = Sequence[Invocation]  # all that one environment, session, target or job of CI starts


def value_of(source: str, folder: str) -> str:
    """What the shell makes of a variable's value, as it stands between double quotes."""
    found = commands('echo "x{}"'.format(source.replace('"', r"\"")), _known(Invocation(folder=folder)))
    return next((each.words[-1].removeprefix("x") for each in found), UNKNOWN)


def in_shell(source: str, around: Invocation, tree: Tree, depth: int = MAX_DEPTH) -> Iterator[Invocation]:
    """Yields what some shell source starts, in the folder and with the variables of `around`."""
    places: dict[tuple[int, ...], Invocation] = {(): around}  # by the subshells around
    for command in commands(source, _known(around)):
        place = places[max((each for each in places if command.subshells[: len(each)] == each), key=len)]
        if command.words[0] in ("cd", "pushd"):
            # A script that goes to a computed folder nearly always goes to the root.
            places[command.subshells] = place.moved(ROOT if UNKNOWN in command.words[-1] else command.words[-1])
        elif command.words[0] == "popd":
            places[command.subshells] = around
        else:
            found = replace(place, words=command.words, is_conditional=around.is_conditional or command.is_conditional)
            yield from followed(found.with_env(command.environment), tree, depth)


def followed(found: Invocation, tree: Tree, depth: int = MAX_DEPTH) -> Iterator[Invocation]:
    """Yields the invocation without its wrappers, or else what the recipe or shell script that it names starts."""
    if not (found := _unwrapped(found)).words or not depth:
        return
    script = found.path(found.words[-1] if found.program in ("sh", "bash") else found.words[0])
    if found.program in RECIPE_FILES:
        yield from _in_recipes(found, tree, depth - 1)
    elif script in tree and (script.endswith(".sh") or _IS_SHELL.match(tree.source(script))):
        given = found.words[1:] if found.program not in ("sh", "bash") else ()
        source = _OWN_ARGUMENTS.sub("${ARGUMENTS}", _without_unset(tree.text(script), found))
        inner = in_shell(source, found.with_env({"ARGUMENTS": " ".join(given)}), tree, depth - 1)
        yield from (replace(each, env={k: v for k, v in each.env.items() if k != "ARGUMENTS"}) for each in inner)
    else:
        yield found


def read_recipes(program: str, folder: str, tree: Tree, given: Sequence[str] = ()) -> Recipes:
    """Reads a folder's Makefile or justfile, and then the assignments that are `given` on the command line."""
    recipes = Recipes(is_make=program == "make")
    waiting = [name for name in RECIPE_FILES[program] if join(folder, name) in tree][:1]
    for _ in range(MAX_INCLUDES):
        if waiting:
            waiting += recipes.read(tree.text(join(folder, waiting.pop(0))))
    list(recipes.read("\n".join(given)))
    return recipes


def _in_recipes(call: Invocation, tree: Tree, depth: int) -> Iterator[Invocation]:
    words = list(call.words[1:])
    if "-C" in words[:-1]:
        call = call.moved(words.pop(words.index("-C") + 1))
    recipes = read_recipes(call.program, call.folder, tree, [word for word in words if _ASSIGNMENT.match(word)])
    targets = [word for word in words if not re.match(r"-|\d+$|.*=", word)]
    if "-f" not in words and all(map(recipes.has, targets)):
        call = call.with_env({name: value_of(value, call.folder) for name, value in recipes.environment.items()})
        for line in recipes.commands(targets):
            yield from in_shell(_without_unset(line, call), call, tree, depth)


def _without_unset(source: str, around: Invocation) -> str:
    """Drops the variables that nothing sets, as in `pytest $(ARGS)`: they are there for the user to fill in."""

    def kept(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        is_set = name in _known(around) or name == "HOME" or re.search(rf"\b{name}(=|\s+in\b)", source)
        return found[0] if is_set or name.endswith("PATH") else ""

    return re.sub(r"\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)", kept, source)


def _known(around: Invocation) -> Variables:
    here = join(ROOT, around.folder)
    places = {"PWD": [here], "CURDIR": [here], "GITHUB_WORKSPACE": [ROOT], "CI_PROJECT_DIR": [ROOT]}
    return {name: [value] for name, value in around.env.items()} | places


def _unwrapped(found: Invocation) -> Invocation:
    """Takes off what only chooses an environment, such as `uv run --frozen` and `env A=1`."""
    words, env = list(found.words), dict[str, str]()
    while words:
        if assigned := _ASSIGNMENT.fullmatch(words[0]):
            env[assigned[1]] = assigned[2]
            del words[0]
        elif wrapper := _RUNS_THE_REST.match(" ".join([words[0].rpartition("/")[2], *words[1:2]])):
            del words[: 2 if wrapper[1] else 1]
            while words and words[0].startswith("-") and words[0] != "-m":
                if words[0] in ("--directory", "-C") and words[1:]:
                    found = found.moved(words.pop(1))
                del words[: 2 if _TAKES_A_VALUE.fullmatch(words[0]) else 1]
            words[:0] = ["python"] if words[:1] == ["-m"] else []
        else:
            break
    return replace(found, words=tuple(words)).with_env(env)
