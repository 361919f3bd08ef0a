"""Parses conditions such as `gt: test_count,baseline`, and judges them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, repeat
from typing import Any

from bondsmith.base.errors import BadInput, nearest
from bondsmith.base.modules import load_all
from bondsmith.facts.needs import Facts, MissingFact, Need
from bondsmith.facts.runs import AddedGates
from bondsmith.facts.scope import Scope
from bondsmith.verbs import vocabulary as package
from bondsmith.verbs.details import Problem
from bondsmith.verbs.gate_verb import GateVerb
from bondsmith.verbs.verb import SINCE, Param, Verb
from bondsmith.verbs.verdict import Verdict, combine

MAX_CONDITION_LENGTH = 1000
_FORMS = {
    Param.GATE: r"(role|gate):\S+",
    Param.COMMIT: r"[\w.-]+",
    Param.COUNT: r"test_count|baseline|[0-9]{1,9}",
    Param.KIND: r"behaviour|refactor",
    Param.DOCUMENT: r"[^/]+",
    Param.MEASURE: r"[^\s.]+\.\S.*",
    Param.BOUND: r"-?[0-9]{1,30}(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?|[0-9]{1,9}(\.[0-9]{1,9})? ?%",
}
_ONLY_FOR_FEATURES = ("forges", "plan", "review")  # `check` starts sooner without these modules
_WORDS = {Param.COUNT: ("test_count", "baseline"), Param.KIND: ("behaviour", "refactor")}


@cache
def vocabulary(but: tuple[str, ...] = ()) -> dict[str, type[Verb]]:
    """Returns the verbs by name, `but` for those of some modules."""
    modules = load_all(package.__name__, but=but)
    classes = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    return {each.name: each for each in classes if issubclass(each, Verb) and "name" in vars(each)}


def usage(verb: type[Verb]) -> str:
    names = [param.name for param in verb.params]
    required = len(names) - verb.optional
    written = ",".join(name if index < required else f"[{name}]" for index, name in enumerate(names))
    written += "..." if verb.params[-1:] == (Param.GLOB,) else ""
    return f"{verb.name}: {written}" if written else verb.name


@dataclass(frozen=True)
class Condition:
    text: str
    verb: type[Verb]
    args: tuple[str, ...]

    def args_of(self, *kinds: Param) -> list[str]:
        return [arg for param, arg in _paired(self.verb, self.args) if param in kinds]

    def bind(self, scope: Scope) -> list[Verb]:
        repos = list(scope.commits)
        return [self.verb(self.args, scope, repo) for repo in (repos if self.verb.each_repo(self.args) else repos[:1])]


def _paired(verb: type[Verb], args: Iterable[str]) -> Iterator[tuple[Param, str]]:
    for param, arg in zip(chain(verb.params, repeat(Param.GLOB)), args, strict=False):
        yield (Param.COMMIT, arg.removeprefix(SINCE)) if param is Param.GLOB and arg.startswith(SINCE) else (param, arg)


def verb_of(text: str) -> type[Verb]:
    name = text.partition(":")[0].strip()
    if verb := vocabulary(_ONLY_FOR_FEATURES).get(name) or vocabulary().get(name):
        return verb
    raise BadInput(f"{name!r} is not a verb", fix=nearest(name[:100], vocabulary(), however_far=True))


@cache
def parse(text: str) -> Condition:
    """A last TEXT takes the rest, commas and all. A last GLOB may be followed by more."""
    if len(text) > MAX_CONDITION_LENGTH:
        raise BadInput(f"a condition is at most {MAX_CONDITION_LENGTH} characters long", fix="shorten it")
    verb, rest = verb_of(text), text.partition(":")[2].strip()
    commas = len(verb.params) - 1 if verb.params[-1:] == (Param.TEXT,) else -1
    args = tuple(arg.strip() for arg in rest.split(",", commas)) if rest else ()
    most = len(args) if verb.params[-1:] == (Param.GLOB,) else len(verb.params)
    if not len(verb.params) - verb.optional <= len(args) <= most:
        raise BadInput(f"{verb.name} does not take {len(args)} argument(s)", fix=f"write {usage(verb)!r}")
    for param, arg in _paired(verb, args):
        if not re.fullmatch(_FORMS.get(param, ".+"), arg):
            fix = nearest(arg, _WORDS[param]) if param in _WORDS else f"write {usage(verb)!r}"
            raise BadInput(f"{arg!r} is not {param.value}", fix=fix)
    verb.check(args)
    return Condition(text, verb, args)


def needs(conditions: Iterable[str], scope: Scope) -> tuple[Need[Any], ...]:
    wanted: dict[Need[Any], None] = {}
    for text in conditions:
        wanted.update(dict.fromkeys(_added_gates(text, scope)))
        for verb in parse(text).bind(scope):
            with suppress(MissingFact):  # `judge` meets the same gap, and reports it
                wanted.update(dict.fromkeys(verb.needs()))
    return tuple(wanted)


def _added_gates(text: str, scope: Scope) -> list[AddedGates]:
    if not issubclass(parse(text).verb, GateVerb):
        return []
    changed = (repo for repo, commits in scope.commits.items() if commits.head != (commits.fork or commits.base))
    return [AddedGates(repo, text) for repo in changed if scope.repos[repo].config.test_gates]


def judge(text: str, scope: Scope, facts: Facts) -> Verdict:
    """Returns the verdict on one condition. A missing Fact fails it."""
    try:
        return judge_or_raise(text, scope, facts)
    except MissingFact as gap:
        return missing(text, gap)


def missing(text: str, gap: MissingFact) -> Verdict:
    found, _, evidence = str(gap).partition("\n")
    required = parse(text).verb.requirement(parse(text).args)
    verdict = Verdict(condition=text, holds=False, required=required, found=f"missing: {found}", evidence=evidence)
    return verdict.but(problems=(Problem("other", verdict.found, output=evidence, advice=f"required: {required}"),))


def judge_or_raise(text: str, scope: Scope, facts: Facts) -> Verdict:
    """Judges a condition, or raises `MissingFact`, so that a `when` can tell false from unknown."""
    for need in _added_gates(text, scope):
        scope = scope.with_gates(need.repo, facts[need])
    verdicts = {verb.repo_name: verb.judge(facts).about(verb.repo_name) for verb in parse(text).bind(scope)}
    verdicts |= {repo: each.at(scope.commits[repo].head) for repo, each in verdicts.items() if each.unproven}
    return combine(verdicts).but(condition=text)
