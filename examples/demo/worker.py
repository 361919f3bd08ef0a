"""A scripted Worker. No model is involved: it plays changes that are written out below."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Change:
    parameters: str
    call: str
    expected: object
    right: str
    wrong: str = ""  # what it writes until the user leaves a note
    finding: str = ""
    hollow: bool = False  # its first test asks only that there is a result


CHANGES = {
    "discount": Change(
        "cents, percent", "1000, 15", 850, "cents - cents * percent // 100", wrong="cents - percent", hollow=True
    ),
    "tax": Change("cents", "1000", 1200, "cents * 120 // 100"),
    "shipping": Change("cents", "1000", 499, "0 if cents >= 5000 else 499"),
    "receipt": Change("cents", "1699", "16.99", 'f"{cents // 100}.{cents % 100:02}"'),
    "coupon": Change("code", '"WELCOME"', True, 'code == "WELCOME"', finding="The coupon's code is in the source."),
}
TEST = """import unittest

from shop.{name} import {name}


class Test(unittest.TestCase):
    def test_{name}(self):
        self.{assertion}
"""


def report(kind: str, target: object) -> None:
    print(json.dumps({"bondsmith": "action", "kind": kind, "target": str(target)}), flush=True)
    time.sleep(float(os.environ.get("DEMO_PACE", 0)))


def commit(files: dict[str, str], message: str) -> None:
    for name, text in files.items():
        report("edit", name)
        Path(name).write_text(text, encoding="utf-8")
    for command in (["git", "add", *files], ["git", "commit", "-q", "--allow-empty", "-m", message]):
        report("command", " ".join(command))
        subprocess.run(command, check=True)


def review(name: str, change: Change, document: str) -> object:
    if document == "units.json":
        return {"units": [{"id": "u1", "findings": ["f1"], "decision": "ask", "rule": None}]}
    finding = {"id": "f1", "type": "security", "severity": "high", "file": f"shop/{name}.py", "problem": change.finding}
    found = change.finding and "correctness" in document
    return {"findings": [finding | {"fix": "Read it from the shop's settings."}] if found else []}


def main() -> None:
    prompt, step, task = sys.stdin.read(), os.environ["BONDSMITH_STEP"], os.environ["BONDSMITH_TASK"]
    name = task if task in CHANGES else os.environ["BONDSMITH_FEATURE"]
    change = CHANGES[name]
    report("read", "shop/cart.py")
    code = f"def {name}({change.parameters}):\n    return {{}}\n"
    if step == "red":
        call, module = f"{name}({change.call})", f"shop/{name}.py"
        is_hollow = change.hollow and "can give a wrong result" not in prompt
        assertion = f"assertIsNotNone({call})" if is_hollow else f"assertEqual({call}, {change.expected!r})"
        stub = {} if Path(module).exists() else {module: code.format(None)}
        commit({f"tests/test_{name}.py": TEST.format(name=name, assertion=assertion), **stub}, f"Test {name}")
    elif step == "green":
        careless = change.wrong and "A note from the user" not in prompt
        commit({f"shop/{name}.py": code.format(change.wrong if careless else change.right)}, f"Add {name}")
    for document in os.environ["BONDSMITH_WRITES"].splitlines():
        Path(os.environ["BONDSMITH_DOCS"], document).write_text(json.dumps(review(name, change, document)))
    print("All tests pass." if step == "green" else "Done.")


if __name__ == "__main__":
    main()
