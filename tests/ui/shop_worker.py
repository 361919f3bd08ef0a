"""The Worker of the picture's Features. It is a script: its changes, its tokens and its cost are written out here."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

UNENDING = {("receipt", "green"), ("loyalty", "red"), ("rename-basket", "green"), ("stock-alerts", "red")}
FINDINGS = {
    "coupon-codes": [
        ("security", "high", "Codes are compared with ==, so timing gives them away.", "Use hmac.compare_digest."),
        ("style", "low", "The parameter `cents` hides what is counted.", "Name it `subtotal`."),
    ],
    "gift-wrap": [("style", "low", "The fee is a bare number.", "Give it a name.")],
}
DOCUMENTS = {
    "exploration.md": "# Where it goes\n\nTotals are in `shop/cart.py`, and their tests in `tests/test_cart.py`.\n",
    "spec.md": """# Wish lists

A customer keeps items for later, apart from the cart.

## Acceptance criteria

1. `save(item)` moves an item from the cart to the list.
2. A list holds at most **100** items.

| limit | value |
|---|--:|
| items | 100 |
""",
}


def report(kind, /, **details):
    print(json.dumps({"bondsmith": kind, **details}), flush=True)


def act(kind, target):
    report("action", kind=kind, target=target)
    time.sleep(random.uniform(0.1, 0.5))


def commit(files, message):
    for name, text in files.items():
        act("edit", name)
        Path(name).write_text(text)
    for command in (["git", "add", "-A"], ["git", "commit", "-q", "--allow-empty", "-m", message]):
        act("command", " ".join(command))
        subprocess.run(command, check=True)


def document(name, subject, file):
    findings = [
        {
            "id": f"f{number}",
            "type": type,
            "severity": severity,
            "file": file,
            "line": 2,
            "problem": problem,
            "fix": fix,
        }
        for number, (type, severity, problem, fix) in enumerate(FINDINGS.get(subject, ()), 1)
    ]
    rule = {"decision": "reject", "rule": "leave-low-style"}
    units = [
        {"id": f"u{number}", "findings": [each["id"]], **(rule if each["type"] == "style" else {"decision": "ask"})}
        for number, each in enumerate(findings, 1)
    ]
    written = {"units.json": {"units": units}, "review-correctness.json": {"findings": findings}}
    return DOCUMENTS.get(name) or json.dumps(written.get(name, {"findings": []}))


def change(subject, step, name):
    test = f"from shop.{name} import {name}\n\n\ndef test_{name}():\n    assert {name}(2000, 15) == 1700\n"
    code = f"def {name}(cents, percent):\n    return {{}}\n"
    if step == "red":
        commit({f"tests/test_{name}.py": test, f"shop/{name}.py": code.format(None)}, f"Test {name}")
    elif step == "green":
        result = "cents - percent" if subject == "discount" else "cents - cents * percent // 100"
        commit({f"shop/{name}.py": code.format(result)}, f"Add {name}")


def main():
    prompt, feature, step = sys.stdin.read(), os.environ["BONDSMITH_FEATURE"], os.environ["BONDSMITH_STEP"]
    subject = os.environ["BONDSMITH_TASK"] if feature == "checkout" else feature
    name, size = subject.replace("-", "_"), random.Random(subject + step).uniform(4, 16) * len(prompt)
    report("used", input=int(size), output=int(size / 9), usd=size / 150_000)
    act("read", "shop/cart.py")
    if (subject, step) in UNENDING:
        report("action", kind="command", target=f"python -m pytest tests/test_{name}.py")
        signal.pause()
    change(subject, step, name)
    for each in os.environ["BONDSMITH_WRITES"].splitlines():
        Path(os.environ["BONDSMITH_DOCS"], each).write_text(document(each, subject, f"shop/{name}.py"))
    print("All tests pass." if step == "green" else "Done.")


if __name__ == "__main__":
    main()
