"""The runs of one key, on disk: RESULTS/KEY/N/ holds `output.log`, `result.json` and, written last, `run.json`."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic_core import from_json, to_json

from bondsmith.base import atomic
from bondsmith.base.files import remove
from bondsmith.base.names import LOCAL
from bondsmith.facts.results import GateResult
from bondsmith.gates.inputs import Inputs
from bondsmith.gates.kept import KEPT
from bondsmith.gates.setup import Command, GateCaller
from bondsmith.git.history import History

MAX_FAILURES_KEPT = 20
_PARSING = threading.Lock()


@dataclass(frozen=True)
class CachedRun:
    folder: Path
    mark: str  # the rerun id that it was made under
    host: str
    platform: str
    passed: bool
    judged: bool  # False after a signal, a failed set-up or an early cut-off, which say nothing of the tree
    command: str = ""  # the id of the user's command that made it
    installed: str = ""  # the `Inputs` that it had
    readable: str = ""  # empty if it may have had others too, of which nothing is known
    history: str = ""

    def is_current(self, command: Command, inputs: Inputs) -> bool:
        """Whether its inputs are as they were. Where that cannot be known, it serves only its own command."""
        if self.command == command.id:
            return self.host != LOCAL or self.installed == inputs.installed
        return not command.fresh and bool(self.readable) and self.readable == inputs.readable


class ResultCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has_runs(self) -> bool:
        return any(self.folder.glob("[0-9]*"))

    def answers(self, caller: GateCaller, inputs: Inputs, history: History) -> list[tuple[CachedRun, GateResult]]:
        """Returns the newest run with these inputs on each host, if that passed or failed under the caller's rerun id.

        So a pass no longer answers once the same run has failed. Commands that run side by side each keep their own.
        """
        runs = [run for run in self._runs() if run.history in ("", history.tags, history.digest)]
        alike = [run for run in runs if run.installed == inputs.installed or run.host != LOCAL]
        newest = {run.host: run for run in sorted(alike, key=lambda run: run.command == caller.command.id)}.values()
        usable = [run for run in newest if run.passed or run.mark == caller.rerun]
        usable = [run for run in usable if run.is_current(caller.command, inputs)]
        return [(run, result.but(flaky=_is_flaky(runs, run))) for run in usable if (result := _result(run))]

    def next_folder(self) -> Path:
        """Makes an empty folder for a run. The caller holds the key's lock, so an unfinished one was cut off."""
        runs = self._runs()
        for old in [run for run in runs if not run.passed][:-MAX_FAILURES_KEPT]:
            remove(old.folder, ignore_errors=True)
        folder = self.folder / str(int(runs[-1].folder.name) + 1 if runs else 1)
        remove(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def add(self, result: GateResult, folder: Path, caller: GateCaller, inputs: Inputs, platform: str) -> GateResult:
        """Stores a result in its run's folder, and returns it with whether the tree is now flaky."""
        judged = result.ending in ("exited", "timeout") and not result.limit
        run = CachedRun(
            folder, caller.rerun, result.host, platform, result.passed, judged, caller.command.id, **vars(inputs)
        )
        atomic.replace(file := folder / "result.json", to_json(result))
        KEPT.keep(_version(file), suite_of(folder, result.gate), result)
        atomic.replace(folder / "run.json", json.dumps({k: v for k, v in vars(run).items() if k != "folder"}))
        return result.but(flaky=_is_flaky(self._runs(), run))

    def _runs(self) -> list[CachedRun]:
        runs = []
        for file in self.folder.glob("[0-9]*/run.json"):
            with suppress(OSError, ValueError, TypeError):  # torn by a power cut: the Gate runs again
                runs.append(CachedRun(file.parent, **json.loads(file.read_bytes())))
        return sorted(runs, key=lambda run: int(run.folder.name))


def _is_flaky(runs: list[CachedRun], like: CachedRun) -> bool:
    alike = (run for run in runs if (run.platform, run.installed) == (like.platform, like.installed))
    return len({run.passed for run in alike if run.judged and run.history == like.history}) > 1


def _result(run: CachedRun) -> GateResult | None:
    try:
        version = _version(file := run.folder / "result.json")
        if result := KEPT.get(version):
            return result
        with _PARSING:  # two at once would end no sooner, and take twice the memory
            if not (result := KEPT.get(version)):
                result = _read(file)
                KEPT.keep(version, suite_of(run.folder, result.gate), result)
            return result
    except (OSError, ValueError):
        return None


def _read(file: Path) -> GateResult:
    """Takes two steps because `model_validate_json` needs far more memory."""
    result = GateResult.model_validate(from_json(file.read_bytes()))
    share = partial(KEPT.shared, suite_of(file.parent, result.gate))
    return result.but(tests=share(result.tests), listed=share(result.listed))


def _version(file: Path) -> tuple[Path, int, int]:
    found = file.stat()
    return file, found.st_mtime_ns, found.st_size


def suite_of(folder: Path, gate: str) -> tuple[Path, str]:
    """Names the Gate and the repo of the run in a folder."""
    return folder.parents[1], gate
