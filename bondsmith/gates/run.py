"""One run of one Gate in one slot: the checkout, its set-up, the commands, and the report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio

from bondsmith.base.environment import child_environment
from bondsmith.base.event_loop import in_thread
from bondsmith.base.redaction import Redactor
from bondsmith.base.refusals import Refusal, sentence
from bondsmith.base.text import both_ends, storable
from bondsmith.config.access import Policy
from bondsmith.facts.results import GateResult, Order, TestResult
from bondsmith.gates import measures
from bondsmith.gates.cache import suite_of
from bondsmith.gates.checkout import GateCheckout
from bondsmith.gates.environment import expand, with_notes
from bondsmith.gates.kept import KEPT
from bondsmith.gates.lineage import lineage_of
from bondsmith.gates.output import Output
from bondsmith.gates.repo_config import tree_of
from bondsmith.gates.setup import GateCaller, describe
from bondsmith.gates.spec import GateSpec, script_of
from bondsmith.git import filters
from bondsmith.git.history import History
from bondsmith.hosts.port import Ending, Process, Slot
from bondsmith.runners.port import MAX_REPORT_BYTES, Runner, UnusableReport
from bondsmith.runners.script import REST_SUFFIX
from bondsmith.runners.selection import (
    APART,
    EXPECTED_TO_FAIL,
    HITS_SUFFIX,
    LEAKED,
    LISTING_SUFFIX,
    MOVED,
    NOTES_SUFFIX,
    PART,
    SHARED,
    STATEFUL,
)
from bondsmith.runners.tree import Tree

TAIL_BYTES, SEARCHED_BYTES = 4000, 2**18
BIG_REPORT_BYTES, IDS_AT_ONCE = 2**21, 5000
MAX_NOTES_BYTES, MAX_HITS_BYTES = 2**20, 2**25
MAX_OUTPUT_CHARS = 4000  # of one test
_NOT_FOUND = (126, 127)  # how a shell says that it could not start a program
_SIGNALLED = range(129, 160)  # and that a signal ended one
_READING: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()  # by host
T = TypeVar("T")


class GateExecution:
    """Runs the spec. Of the caller it takes only the store, the commits, and the secrets to keep out of records.

    `built_on` is a digest of the toolchains and scripts that the set-up may use.
    """

    def __init__(
        self, spec: GateSpec, caller: GateCaller, slot: Slot, home: Path, folder: Path, built_on: str, history: History
    ) -> None:
        self._spec, self._store, self._slot, self._folder = spec, caller.store, slot, folder.relative_to(home)
        self._caller, self._built_on, self._history = caller, built_on, history
        self.rests_on = history.digest  # after the run, the digest of only as much of the history as it has read
        self._available = caller.available(slot, spec.environment)
        named = [expand(table.env, self._available) for table in (spec.gate, spec.setup.table)]
        secrets = spec.access.withheld(child_environment(caller.env, tokens=caller.tokens))
        self._withheld = [name for name in secrets if name not in spec.gate.env]
        self._shared = partial(KEPT.shared, suite_of(folder, spec.name))
        self._refused: list[Refusal] = []
        self._policy: Policy | None = None
        copied = spec.setup.secrets.union(*(setup.secrets for _, setup in spec.libraries.set_ups))
        self._output = Output(folder / "output.log", caller.env, self._available, *named, secrets=copied)

    async def result(self) -> GateResult:
        spec, slot, setup = self._spec, self._slot, self._spec.setup
        with self._output as output:
            lineage = await in_thread(lineage_of, spec, self._caller, abandon=False)
            checkout = GateCheckout(
                spec, self._caller, slot, lineage, self._history, self._available, self._execute, output.say
            )
            if failure := await checkout.make_ready(self._built_on):
                output.say(f"the set-up {describe(failure, setup.table.timeout)}")
                return self._result_of(failure).but(ending="setup_failed", report_problem="the set-up failed")

            root, report, left_out = checkout.tree.root, checkout.report, await checkout.tree.left_out()
            process = checkout.process(await self._script())
            ending = await self._execute(replace(process, limit=spec.limit))
            if ending.of_before:
                output.say(f"`before` {describe(ending, spec.gate.timeout)}")
                return self._result_of(ending).but(ending="setup_failed", report_problem="`before` failed")
            if lost := await checkout.tree.beside.lost_links(slot, root.parent):
                problem = f"the Gate replaced the link {lost[0].partition('/')[2]}, and so ran without that repo's tree"
                output.say(f"{problem}. Install under [setup], and not in the Gate")
                return self._result_of(ending).but(ending="setup_failed", report_problem=problem)
            if ending.how != "exited":
                output.say(f"the Gate {describe(ending, spec.limit or spec.gate.timeout)}")
            result = self._result_of(ending).but(left_out=left_out)
            result = result.but(limit=spec.limit) if result.ending == "timeout" else result
            if spec.runner:
                result = await self._parsed(report, partial(self._with_tests, result, spec.runner, root=str(root)))
                if result.exit_code and (rest := await slot.read(report + REST_SUFFIX, len("passed"))):
                    result = result.but(rest="passed" if rest == b"passed" else "failed")
                result = await self._with_cover(result, spec.runner, report, str(root))
            if spec.selection.rewritten:
                said = await slot.read(report + HITS_SUFFIX, MAX_HITS_BYTES) or b""
                result = result.but(rewritten=True, hits=await in_thread(self._hits, said))
            elif spec.selection.files is None:
                written = await slot.read(report + measures.SUFFIX, measures.MAX_BYTES + 1)
                result = measures.with_measures(result, written, output.redactor.text)
            if not result.passed and self._withheld:
                output.say(f"withheld as secrets, unless the Gate's `env` names them: {', '.join(self._withheld)}")
            if not result.passed and (note := await in_thread(self._note_on_encrypted_files)):
                output.say(note)
                result = result.but(tail=f"{result.tail}\n[bondsmith] {note}")
            touched, self.rests_on = await checkout.finish(ending)
            return _with_shell_ending(result).but(touched=tuple(map(storable, touched)))

    async def _script(self) -> str:
        spec = self._spec
        if spec.selection.apart is None:
            return spec.script
        return await in_thread(
            script_of, spec.gate, spec.runner, spec.selection, self._store, spec.tree_with_submodules
        )

    async def _with_cover(self, result: GateResult, runner: Runner, report: str, root: str) -> GateResult:
        """Adds what the shims say that the run has covered."""
        asked = self._spec.selection
        if asked.files is None and asked.apart is None:
            return result
        notes = (await self._slot.read(report + NOTES_SUFFIX, MAX_NOTES_BYTES) or b"").decode(errors="replace").split()
        if asked.files is None:
            order: Order = "own" if MOVED not in notes else "leaked" if LEAKED in notes else "moved"
            return result.but(
                apart=asked.apart if APART in notes and SHARED not in notes else None,
                order=order,
                stateful=STATEFUL in notes,
            )
        if PART not in notes and result.ending == "exited":
            return result
        parse = partial(self._listed, runner, root=root)
        listed = await self._parsed(report + LISTING_SUFFIX, parse) if asked.lists else None
        return result.but(files=asked.files, listed=listed)

    def _hits(self, said: bytes) -> tuple[tuple[str, str], ...]:
        lines = (line.partition("\t") for line in dict.fromkeys(said.decode(errors="replace").split("\n")) if line)
        stored = cache(self._storable_output)
        return tuple((storable(word), stored(detail)) for word, _, detail in lines)

    async def _parsed(self, path: str, parse: Callable[[bytes | None], T]) -> T:
        """Reads a report. A host's big ones take turns: two at once would end no sooner, and take twice the memory."""
        if len(start := await self._slot.read(path, BIG_REPORT_BYTES) or b"") < BIG_REPORT_BYTES:
            return await in_thread(parse, start or None)
        async with _READING.setdefault(self._slot.host, anyio.Lock()):
            return await in_thread(parse, await self._slot.read(path, MAX_REPORT_BYTES + 1))

    def _listed(self, runner: Runner, listing: bytes | None, root: str) -> tuple[TestResult, ...] | None:
        tree, redactor = tree_of(self._store, self._spec.tree_with_submodules), self._output.redactor
        try:
            tests = runner.listed(listing, tree, root) if listing else None
        except UnusableReport:
            return None
        if tests and _has_secret_ids(tests, redactor):
            tests = _with_redacted_ids(tests, redactor, tree, runner)
        return self._shared(
            tests and tuple(test if test.output in ("", EXPECTED_TO_FAIL) else test.but(output="") for test in tests)
        )

    def _note_on_encrypted_files(self) -> str:
        spec, store = self._spec, self._store
        if "git-crypt" not in "".join(filters.withheld(store, spec.tree)) or spec.setup.decrypted:
            return ""
        return 'files under git-crypt stay encrypted. To give Gates your copy of one, add to [setup]: copy = ["PATH"]'

    async def _execute(self, process: Process) -> Ending:
        self._policy, self._refused = await self._slot.policy(process), []
        return await self._slot.execute(process, self._output.write, self._output.write, self._refused.append)

    def _result_of(self, ending: Ending) -> GateResult:
        tail, redactor = self._output.tail(TAIL_BYTES), self._output.redactor
        self._refused = [(key, storable(redactor.text(value))) for key, value in self._refused]
        for refusal in self._refused:
            self._output.say(sentence(refusal))
        return GateResult(
            gate=self._spec.name,
            tree=self._spec.tree,
            host=self._slot.host,
            folder=str(self._folder),
            ending="timeout" if ending.how == "silent" else ending.how,
            exit_code=ending.code if ending.how == "exited" else None,
            seconds=round(ending.seconds, 3),
            waited=round(ending.waited, 3),
            used_network=ending.used_network,
            tail=tail if ending.succeeded else with_notes(tail, self._withheld, self._refused),
            policy=self._policy,
            refused=tuple(self._refused),
            used=self._spec.libraries.commits,
        )

    def _with_tests(self, result: GateResult, runner: Runner, report: bytes | None, root: str) -> GateResult:
        """Parses the report as it is, and only then redacts it, since a secret may be part of a test's name."""
        tree, redactor = tree_of(self._store, self._spec.tree_with_submodules), self._output.redactor
        try:
            tests = runner.read(report, self._output.unredacted_tail(SEARCHED_BYTES), tree, root)
        except UnusableReport as problem:
            return result.but(report_problem=redactor.text(str(problem)))
        if _has_secret_ids(tests, redactor):
            tests = tuple(_kept_apart(tests, _with_redacted_ids(tests, redactor, tree, runner)))
        stored = cache(self._storable_output)
        tests = tuple([each.but(output=stored(each.output)) if each.output else each for each in tests])
        return result.but(tests=self._shared(tests))

    def _storable_output(self, output: str) -> str:
        """Redacts a test's output before it is cut, so that the cut leaves no half of a secret."""
        output = both_ends(self._output.redactor.text(output), MAX_OUTPUT_CHARS)
        return with_notes(output, self._withheld, (each for each in self._refused if _is_about(each, output)))


def _is_about(refusal: Refusal, output: str) -> bool:
    """Whether a test's output could be about a refusal. Not every client says which host it was refused."""
    key, value = refusal
    return value.removeprefix("~") in output or (key == "hosts" and "403" in output)


def _has_secret_ids(tests: Sequence[TestResult], redactor: Redactor) -> bool:
    parts = (tests[start : start + IDS_AT_ONCE] for start in range(0, len(tests), IDS_AT_ONCE))
    return any(redactor.knows_any("\n".join([f"{t.file}\n{t.name}\n{t.row}" for t in part])) for part in parts)


def _with_redacted_ids(
    tests: Sequence[TestResult], redactor: Redactor, tree: Tree, runner: Runner
) -> tuple[TestResult, ...]:
    """Redacts the secrets that got into tests' ids as they ran. What is committed stays, so that an id matches it."""

    @lru_cache(maxsize=16)
    def committed(file: str) -> bytes:
        paths = [file] if file in tree else tree.under(file or ".", runner.suffixes)
        return "\n".join(f"{path}\n{tree.text(path)}" for path in paths).encode(errors="replace")

    def redacted(test: TestResult) -> TestResult:
        if not redactor.knows_any(f"{test.file}\n{test.name}\n{test.row}"):
            return test
        parts = (test.file, test.name, test.row)
        file, name, row = (redactor.known(each.encode(), committed(test.file)).decode() for each in parts)
        return test.but(file=file, name=name, row=row)

    return tuple(map(redacted, tests))


def _kept_apart(tests: Sequence[TestResult], redacted: Sequence[TestResult]) -> Iterator[TestResult]:
    """Numbers the tests whose ids differed only in a secret, so that one's pass cannot stand for another's failure."""
    originals: dict[tuple[str, str, str], list[tuple[str, str, str]]] = {}
    for test, hidden in zip(tests, redacted, strict=True):
        if hidden is not test:
            originals.setdefault((hidden.file, hidden.name, hidden.row), []).append((test.file, test.name, test.row))
    numbers = {each: number for alike in originals.values() for number, each in enumerate(sorted(set(alike)))}
    for test, hidden in zip(tests, redacted, strict=True):
        number = numbers[test.file, test.name, test.row] if hidden is not test else 0
        yield hidden.but(row=f"{hidden.row} #{number + 1}") if number else hidden


def _with_shell_ending(result: GateResult) -> GateResult:
    """Reads a shell's exit code for a missing program or a signal as that ending.

    Not where tests were reported: then the runner ran to its end, and some runners exit with their count of failures.
    """
    if result.ending != "exited" or any(test.name for test in result.tests or ()):
        return result
    if result.exit_code in _NOT_FOUND:
        return result.but(ending="no_program")
    return result.but(ending="signalled") if result.exit_code in _SIGNALLED else result
