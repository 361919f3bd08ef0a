"""A formatter beside the runner does not meet the canary, and Django's runner reports: through `check`."""

import json
import os

import pytest

from tests.conftest import TOOLS
from tests.runners.changes import Shop, green, red
from tests.runners.running import COMMANDS, require
from tests.runners.shops import TEMPLATES
from tests.support.changes import add, branch, checked, failing
from tests.support.repos import commit, make_repo

pytestmark = pytest.mark.slow
LONG = os.environ.get("BONDSMITH_LONG")
CANARY = "[0-9a-f]\\{16\\}"
STEPS = {
    "checks first": f"! grep -q '{CANARY}' FILE && RUN",
    "rewrites": f"{{ ! grep -q '{CANARY}' FILE || echo >> FILE; }} && RUN",
    "checks between two runs": f"RUN && ! grep -q '{CANARY}' FILE && RUN",
}
CASES = [(name, step) for name in COMMANDS for step in STEPS] if LONG else [("unittest", "checks first")]


def judged(repo, **asked):
    return {text: verdict.found for text, verdict in failing(checked(repo, **asked)).items()}


@pytest.mark.parametrize("name, step", CASES)
def test_a_formatter_in_a_gates_command_does_not_meet_the_canary(name, step, tmp_path):
    require(name)
    shop = Shop(TEMPLATES[name]).start()
    command = f"{COMMANDS[name]} -s tests" if name == "unittest" else COMMANDS[name]
    run = STEPS[step].replace("FILE", shop.tests).replace("RUN", command)
    config = f"[gates.test]\nrun = {json.dumps(run)}\nrunner = '{name}'\n"
    repo = make_repo(tmp_path / "shop", shop.files | {".bondsmith/config.toml": config, ".gitignore": "node_modules"})
    if name in ("jest", "vitest"):
        (repo / "node_modules").symlink_to(TOOLS / "node_modules")
    red(shop), green(shop)
    commit(repo, shop.files)
    assert not judged(repo, base="HEAD~1")


APP = {
    "Makefile": "test:\n\tpython runtests.py\n",
    "runtests.py": """
        import os, sys
        from django.core.management import execute_from_command_line

        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        execute_from_command_line([sys.argv[0], "test", "--parallel", "2"])
    """,
    "shop.py": "ITEM = 1",
    "tests/__init__.py": "",
    "tests/settings.py": "SECRET_KEY = 'x'",
    "tests/test_shop.py": """
        import shop
        from django.test import SimpleTestCase

        class Items(SimpleTestCase):
            def test_item(self):
                self.assertEqual(shop.ITEM, 1)
    """,
}


def test_a_django_app_is_proved_by_its_own_script_though_that_runs_in_parallel(tmp_path):
    test = "class Prices(SimpleTestCase):\n    def test_price(self):\n        self.assertEqual(shop.PRICE, 2)\n"
    assert not judged(branch(tmp_path / "shop", APP, [add("shop.py", "PRICE = 2"), add("tests/test_shop.py", test)]))
