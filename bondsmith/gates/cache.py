"""The runs of one key, on disk: RESULTS/KEY/N/ holds `output.log`, `result.json` and, written last, `run.json`."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bondsmith.base import atomic
from bondsmith.base.files import remove
from bondsmith.facts.results import GateResult

MAX_FAILURES_KEPT = 20


@dataclass(frozen=True)
class CachedRun:
    folder: Path
    mark: str  # the `rerun` that it was made under
    host: str
    platform: str
    passed: bool
    judged: bool  # False after a signal or a failed set-up, which say nothing of the tree

    @classmethod
    def of(cls, result: GateResult, folder: Path, mark: str, platform: str) -> "CachedRun":
        failures = any(test.outcome in ("failed", "broken") for test in result.tests or ())
        passed = (result.ending, result.exit_code) == ("exited", 0) and not failures and not result.report_problem
        return cls(folder, mark, result.host, platform, passed, result.ending in ("exited", "timeout"))


class ResultCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def answer(self, mark: str, usable: Callable[[CachedRun], bool]) -> tuple[CachedRun, GateResult] | None:
        """A pass, or else a failure under this mark."""
        for run in sorted(filter(usable, self._runs()), key=lambda run: not run.passed):
            if (run.passed or run.mark == mark) and (result := _result(run)):
                return run, result.but(flaky=self.is_flaky(run.platform))
        return None

    def is_flaky(self, platform: str) -> bool:
        return len({run.passed for run in self._runs() if run.platform == platform and run.judged}) > 1

    def next_folder(self) -> Path:
        """An empty one. The caller holds the key's lock, so any that is unfinished is from a run that was cut off."""
        runs = self._runs()
        for old in [run for run in runs if not run.passed][:-MAX_FAILURES_KEPT]:
            remove(old.folder, ignore_errors=True)
        folder = self.folder / str(int(runs[-1].folder.name) + 1 if runs else 1)
        remove(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def add(self, run: CachedRun, result: GateResult) -> None:
        atomic.replace(run.folder / "result.json", result.model_dump_json())
        atomic.replace(run.folder / "run.json", json.dumps({k: v for k, v in vars(run).items() if k != "folder"}))

    def _runs(self) -> list[CachedRun]:
        runs = []
        for file in self.folder.glob("[0-9]*/run.json"):
            with suppress(OSError, ValueError, TypeError):  # torn by a power cut: the Gate runs again
                runs.append(CachedRun(file.parent, **json.loads(file.read_bytes())))
        return sorted(runs, key=lambda run: int(run.folder.name))


def _result(run: CachedRun) -> GateResult | None:
    try:
        file = run.folder / "result.json"
        return _parsed(file, file.stat().st_mtime_ns)
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=16)
def _parsed(file: Path, written: int) -> GateResult:
    """Many Postconditions ask for the same few results, which may hold thousands of tests."""
    return GateResult.model_validate_json(file.read_bytes())
