"""Reads the options that decide which code is compiled, from a Go or Rust project's own test commands."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bondsmith.runners.own_commands.invocations import Invocation
from bondsmith.runners.own_commands.sources import jobs
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tables import TOML, table
from bondsmith.runners.tree import Tree, join

MAX_TAG_SETS = 3
_ONLY_PART = re.compile(r"hack|-p|--(package|no-default-features|target|no-run|manifest-path)(=.*)?|-Z.*|\+nightly.*")
_UNSTABLE = re.compile(r"nightly|unstable")


def go_test(folder: str, tree: Tree) -> str:
    """`go test` for the whole module, once with each set of tags that its first job for tests uses."""
    for job in jobs(folder, tree, "-tags"):
        runs = [each for each in job if each.folder == folder and _is_go_test(each)]
        if options := list(dict.fromkeys(filter(lambda each: UNKNOWN not in each, map(_go_options, runs)))):
            return " && ".join(f"go test {each}./..." for each in options[:MAX_TAG_SETS])
    return "go test ./..."


def _is_go_test(call: Invocation) -> bool:
    is_part = any(re.match(r"--?(bench|fuzz|run|c$)", word) for word in call.words)
    is_test = call.program == "gotestsum" or (call.program == "go" and call.words[1:2] == ("test",))
    return is_test and not is_part and not call.is_conditional


def _go_options(call: Invocation) -> str:
    words = [*call.env.get("GOFLAGS", "").split(), *call.words]
    tags = ",".join(re.findall(r"[^\s,]+", "".join(list(_values(words, "-tags", "--tags"))[-1:])))
    return f"-tags {shlex.quote(tags)} " if tags else ""


def cargo_features(folder: str, tree: Tree) -> str:
    """The widest choice of features with which the project tests on stable Rust, as words to add to `cargo test`."""
    features = table(TOML.read(join(folder, "Cargo.toml"), tree), "features")
    calls = (each for job in jobs(folder, tree, "features") for each in job)
    runs = [each for each in calls if each.folder == folder and _is_cargo_test(each)]
    if any("--all-features" in each.words for each in runs) and not any(map(_UNSTABLE.search, features)):
        return " --all-features"
    lists = (re.findall(r"[^\s,]+", ",".join(_values(each.words, "--features", "-F"))) for each in runs)
    usable = (each for each in lists if not any(UNKNOWN in name or _UNSTABLE.search(name) for name in each))
    return f" --features {shlex.quote(','.join(widest))}" if (widest := max(usable, key=len, default=[])) else ""


def _is_cargo_test(call: Invocation) -> bool:
    is_test = call.program == "cargo" and not {"test", "nextest"}.isdisjoint(call.words[1:3])
    return is_test and not call.is_conditional and not any(map(_ONLY_PART.fullmatch, call.words))


def _values(words: Sequence[str], *options: str) -> Iterator[str]:
    for word, after in pairwise([*words, ""]):
        name, equals, value = word.partition("=")
        if name in options:
            yield value if equals else after
