"""A real run in which every text that a user, a Worker, a repo or a forge can write holds markup."""

import json
import shlex

from tests.support.forked import fork, run_forked
from tests.support.repos import make_repo, write

SHOP = {
    ".gitignore": "__pycache__\n",
    ".bondsmith/config.toml": '[gates.test]\nrun = "python -m unittest"\n[tests]\nrunner = "unittest"\n',
    "shop.py": "PRICE = 1\n",
    "test_shop.py": """
        import unittest

        import shop


        class Test(unittest.TestCase):
            def test_price(self):
                self.assertEqual(shop.PRICE, 1)
    """,
}
FIELDS = ("brief", "title", "goal", "allowed", "document", "name", "lesson", "reason", "problem", "fix", "file")
FIELDS += ("said", "action", "model", "code", "failure", "output", "blocked")


def markup(field):
    return f"<script>window.ran=1</script><img src=x onerror=window.ran=1>{field}-text"


def _echo(value):
    return f"printf '%s\\n' {shlex.quote(value if isinstance(value, str) else json.dumps(value))}"


NAME = '"><img src=x onerror=window.ran=1>name-text.md'
TEST = f"""import unittest
import shop
class Test(unittest.TestCase):
    def test_new(self):
        print("\\x1b[31m{markup("output")}\\x1b[0m")
        self.assertEqual(getattr(shop, "TAX", 0), 2, "{markup("failure")}")
"""
FINDING = {"id": "f1", "type": "bug", "severity": "high"} | {key: markup(key) for key in ("problem", "fix", "file")}
STYLE = {"id": "f2", "type": "style", "severity": "low", "problem": "Terse."}
UNITS = [
    {"id": "u1", "findings": ["f1"], "decision": "ask"},
    {"id": "u2", "findings": ["f2"], "decision": "reject", "rule": "no-style"},
]
WORKER = f"""
{_echo({"bondsmith": "model", "name": markup("model")})}
{_echo({"bondsmith": "used", "input": 900, "output": 100, "usd": 0.25})}
{_echo({"bondsmith": "action", "kind": "command", "target": markup("action")})}
case $BONDSMITH_TASK/$BONDSMITH_STEP/$BONDSMITH_WORKER in
  quits/*) {_echo(markup("blocked"))} >"$BONDSMITH_DOCS/blocked.md" ;;
  */red/*) {_echo(TEST)} >test_tax.py; git add -A; git commit -qm Red ;;
  */green/*) {_echo(f"TAX = 2  # TODO {markup('code')}")} >>shop.py; git commit -qam Green ;;
  */review/correctness) {_echo({"findings": [FINDING, STYLE]})} >"$BONDSMITH_DOCS/$BONDSMITH_WRITES" ;;
  */review/*) {_echo({"findings": []})} >"$BONDSMITH_DOCS/$BONDSMITH_WRITES" ;;
  */triage/*) {_echo({"units": UNITS})} >"$BONDSMITH_DOCS/units.json" ;;
esac
{_echo(markup("said"))}
"""
TASKS = [
    {"id": "tax", "title": markup("title"), "goal": markup("goal")},
    {"id": "quits", "goal": "Give up."},
    {"id": "later", "goal": "Wait.", "needs": ["tax", "quits"], "may_change_tests": [markup("allowed")]},
]
RULES = [{"id": "no-style", "when": {"type": ["style"]}, "then": "reject", "reason": markup("reason")}]
PULLS = {"repos": {"shop": {"number": 7, "url": "javascript:window.ran=1"}}}


def make_shop(user):
    """The Feature `shop`, with one Task that waits for a decision, one held, and one that needs both."""
    user.worker(WORKER)
    make_repo(user.folder / "shop", SHOP | {".bondsmith/triage.json": json.dumps(RULES)})
    write(user.folder, {"tasks.json": json.dumps({"tasks": TASKS}), NAME: f"# Notes\n{markup('document')}"})
    write(user.home, {"knowledge/lesson.md": f"# A lesson\n{markup('lesson')}"})
    documents = ("--doc", "tasks.json", "--doc", NAME)
    run_forked(user, ("init", "shop", "--repo", "shop", "--brief", markup("brief"), *documents))
    fork(user, ("implement", "shop")).join()
    write(user.home, {"features/shop/docs/pull-requests.json": json.dumps(PULLS), "knowledge/torn.md": "---\nrepos: ["})
