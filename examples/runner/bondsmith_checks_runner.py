"""A whole small runner. Its tests are the shell functions `test_*` of the files `*.check`."""

import re
from typing import ClassVar

from bondsmith.facts.edits import SourceTest
from bondsmith.facts.results import TestResult
from bondsmith.runners.port import Canary, Runner
from bondsmith.runners.proposal import Proposal
from bondsmith.runners.reports.cases import read_lines

PROGRAM = r"""
echo '"start"' >> "$BONDSMITH_RESULTS"
for file in *.check; do for name in $(grep -o '^test_[a-z0-9]*' "$file"); do
  if (. "./$file" && "$name"); then outcome=passed; else outcome=failed status=1; fi
  echo "[\"$file\", [\"$name\"], \"$outcome\", \"\"]" >> "$BONDSMITH_RESULTS"
done; done
echo '"end"' >> "$BONDSMITH_RESULTS"
exit "${status:-0}"
"""


class Checks(Runner):
    name = "checks"
    command = r"\bchecks\b"
    script_files: ClassVar = {r"\bmenu\b": "Menufile"}
    suffixes = (".check",)
    test_paths = ("*.check",)

    @classmethod
    def detect(cls, repo):
        return [Proposal(cls.name, "checks")] if repo.tree.under(".", cls.suffixes) else []

    @classmethod
    def linters(cls, repo, folder):
        yield "lint", "sh", "sh -n shop.sh"

    def canary(self, like, token, tree):
        return Canary(like.file, tree.read(like.file) + f"test_{token}() {{ false; }}\n".encode())

    def _prepare(self, script):
        script.write("bin/checks", "#!/bin/sh" + PROGRAM)
        script.add('chmod +x "$BONDSMITH_SHIMS/bin/checks"')

    def _results(self, report, tree):
        return (TestResult(file=each.file, name=each.titles[0], outcome=each.outcome) for each in read_lines(report))

    def _declared(self, path, tree):
        return (SourceTest(*found) for found in re.findall(r"(test_\w+)\(\) (.*)", tree.text(path)))
