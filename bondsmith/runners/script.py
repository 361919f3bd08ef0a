"""Wraps a Gate's command in a script that carries all it needs, so that any host with a shell can run it."""

import json
import posixpath
import shlex
from collections.abc import Sequence
from functools import cache, partial
from importlib.resources import files

from bondsmith.config.repo import Gate
from bondsmith.runners import report_files
from bondsmith.runners.selection import HITS_SUFFIX, LISTING_SUFFIX, NOTES_SUFFIX, PLAIN_SUFFIX, Insertion, Selection
from bondsmith.runners.tree import Tree

MAX_RUNS = 100_000
REST_SUFFIX = ".rest"  # of the file beside the report that says how the command went on after a test had failed
# The script's own files are beside the report, and so outside the checkout. The shims append to $BONDSMITH_RESULTS,
# since one command may start a runner many times; a report that the command wrote itself comes first.
_START = """\
BONDSMITH_SHIMS=$(mktemp -d "$BONDSMITH_REPORT.XXXXXX") || exit 126
BONDSMITH_RESULTS=$BONDSMITH_SHIMS/results
BONDSMITH_CHECKOUT=$(cd {root} && pwd -P)
BONDSMITH_NOTES=$BONDSMITH_REPORT{notes}
BONDSMITH_LISTING=$BONDSMITH_REPORT{listing}
export BONDSMITH_SHIMS BONDSMITH_RESULTS BONDSMITH_CHECKOUT BONDSMITH_NOTES BONDSMITH_LISTING
unset BONDSMITH_CANARIES BONDSMITH_HITS
mkdir "$BONDSMITH_SHIMS/bin\""""
# $onward is the PATH on which a shim finds the program that it stands in front of.
_INTERCEPT = '#!/bin/sh\nonward=${PATH%%"${0%/*}":*}${PATH#*"${0%/*}":}\n'
_MOVE_REPORT = """\
for found in "$BONDSMITH_RESULTS" "$BONDSMITH_RESULTS.xml"; do
  [ -s "$BONDSMITH_REPORT" ] || [ ! -s "$found" ] || mv "$found" "$BONDSMITH_REPORT"
done"""

# A runner in which a test failed exits with 0, so that an `&&` chain goes on, and leaves its own code in a file.
# A report that the command writes itself is taken to hold one run, and so cannot answer for a second that failed.
_RESTORE_STATUS = """\
if [ -s "$BONDSMITH_RESULTS.status" ]; then
  rest=failed
  [ $status != 0 ] || [ $(($(wc -l < "$BONDSMITH_RESULTS.status"))) -gt {runs} ] || rest=passed
  [ $status != 0 ] || read -r status < "$BONDSMITH_RESULTS.status"
  printf %s $rest > "$BONDSMITH_REPORT{suffix}"
fi"""

# Takes each canary out of its file, and makes the program by which a shim has it there only while the runner runs.
_TAKE_OUT = """\
cp {file} "$BONDSMITH_SHIMS/with.{index}"
{{ head -c {start} {file}; tail -c +{rest} {file}; }} > "$BONDSMITH_SHIMS/without.{index}\""""
_TAKE_PLAIN = 'cp {file} "$BONDSMITH_SHIMS/with.{index}" && mv {file}{suffix} "$BONDSMITH_SHIMS/without.{index}"'
_SWAP = """[ "$(cksum < {file})" != "$(cksum < "${{0%/*}}/$1.{index}")" ] || cat "${{0%/*}}/$2.{index}" > {file}"""
_SWAPPER = "#!/bin/sh\ncase $1 in show) set -- without with ;; *) set -- with without ;; esac\n"


class Script:
    """`tree` is the one that it runs on, for a runner that has to be told tests by name."""

    def __init__(self, gate: Gate, selection: Selection, tree: Tree) -> None:
        self._gate, self.selection, self.tree = gate, selection, tree
        self.canaries = selection.only or selection.canaries
        self.only = self.canaries if selection.only or selection.only_canaries else ()
        root = shlex.quote(posixpath.relpath("/", f"/{gate.cwd}"))
        self._lines = [_START.format(root=root, notes=NOTES_SUFFIX, listing=LISTING_SUFFIX)]
        self._last_lines: list[str] = []
        self.export("BONDSMITH_ONLY", "|".join(self.only))
        self.export("BONDSMITH_OWN_REPORT", "1" if gate.writes_report else "")
        if selection.rewritten:
            self.add(f'export BONDSMITH_HITS="$BONDSMITH_REPORT{HITS_SUFFIX}"')

    def add(self, line: str) -> None:
        self._lines.append(line)

    def write(self, name: str, text: str) -> None:
        """Makes a file in $BONDSMITH_SHIMS."""
        self.add(f'printf %s {shlex.quote(text)} > "$BONDSMITH_SHIMS/{name}"')

    def carry(self, shim: str, name: str = "") -> None:
        """Copies a file of `shims/` to $BONDSMITH_SHIMS."""
        self.write(name or shim, shim_text(shim))

    def write_canaries(self) -> None:
        """Makes `canaries.json` there, with their tokens and whether they run alone, and `tokens`, a pattern."""
        self.write("canaries.json", json.dumps([list(self.canaries), bool(self.only)]))
        self.write("tokens", "|".join(self.canaries))

    def write_files(self) -> None:
        """Makes `files.json` there, with the Selection's `files`, `lists` and `apart`."""
        self.write("files.json", json.dumps({key: getattr(self.selection, key) for key in ("files", "lists", "apart")}))

    def export(self, name: str, value: str) -> None:
        self.add(f"export {name}={shlex.quote(value)}")

    def intercept(self, program: str, shim: str = "") -> None:
        """Puts a shell script of `shims/` in front of a program, if that is installed."""
        self.add(f"if command -v {program} > /dev/null; then")
        self.write(f"bin/{program}", _INTERCEPT + shim_text(shim or f"{program}.sh"))
        self.add(f'chmod +x "$BONDSMITH_SHIMS/bin/{program}"; fi')

    def hide_from_other_steps(self, canaries: Sequence[Insertion], rewritten: Sequence[str]) -> None:
        """Has canaries and rewritten files there only while the runner runs, so that no linter meets them."""
        swaps = []
        steps = [(path, partial(_TAKE_OUT.format, start=start, rest=end + 1)) for path, start, end in canaries]
        steps += [(path, partial(_TAKE_PLAIN.format, suffix=PLAIN_SUFFIX)) for path in rewritten]
        for index, (path, step) in enumerate(steps):
            file = f'"$BONDSMITH_CHECKOUT"/{shlex.quote(path)}'
            self.add(step(file=file, index=index))
            swaps.append(_SWAP.format(file=file, index=index))
        self.write("canaries", _SWAPPER + "\n".join(swaps))
        self.add('export BONDSMITH_CANARIES="$BONDSMITH_SHIMS/canaries"')
        self.add('chmod +x "$BONDSMITH_CANARIES" && "$BONDSMITH_CANARIES" hide')
        self._last_lines.append('"$BONDSMITH_CANARIES" show')

    def text(self) -> str:
        run = [f'PATH="$BONDSMITH_SHIMS/bin:$PATH" /bin/sh -c {shlex.quote(self._gate.run)}', "status=$?"]
        move = [] if self._gate.writes_report else [_MOVE_REPORT]
        if glob := self._gate.report_files:
            run = [report_files.set_aside(glob), *run, report_files.GATHER]
        runs = 1 if self._gate.writes_report and not glob else MAX_RUNS
        status = _RESTORE_STATUS.format(runs=runs, suffix=REST_SUFFIX)
        run += self._last_lines
        return "\n".join([*self._lines, *run, status, *move, 'rm -rf "$BONDSMITH_SHIMS"', "exit $status"])


@cache
def shim_text(name: str) -> str:
    return (files(__package__) / "shims" / name).read_text(encoding="utf-8")
