"""What `check` says of mutants, and how it runs them under a Gate that does more than test."""

import shlex

import pytest

from tests.support.programs import long
from tests.support.repos import commit, git, make_repo

pytestmark = pytest.mark.slow
FEE = "def fee(amount):\n    if amount < 0:\n        return 0\n    return 5\n"
OLD_TESTS = "".join(f"\ndef test_fee_{n}():\n    assert cart.fee({n - 2}) == {5 * (n > 1)}\n" for n in range(5))
DISCOUNT = "\ndef discount(amount):\n    if amount > 99:\n        return 80\n    return amount - 10\n"


def shop(user, code, test, run="python -m pytest"):
    files = {
        ".bondsmith/config.toml": f"[gates.test]\nrun = '''{run}'''\nrunner = 'pytest'\n",
        "conftest.py": "from shop import cart\n",
        "shop/__init__.py": "",
        "shop/cart.py": FEE,
        "tests/test_old.py": f"from shop import cart\n{OLD_TESTS}",
    }
    repo = make_repo(user.folder / "shop", files)
    git(repo, "switch", "-qc", "change")
    commit(repo, {"shop/cart.py": code, "tests/test_new.py": f"from shop import cart\n\ndef test_new():\n    {test}\n"})
    return repo


def test_a_pass_shows_what_no_test_runs_or_notices_though_a_linter_refuses_rewritten_code(user):
    code = FEE.replace("return 0", "return 0 * amount") + DISCOUNT
    repo = shop(user, code, "assert cart.discount(50) == 40", "! grep -q exec shop/cart.py && python -m pytest")

    verdict = user.json("check", "--base=main", cwd=repo)["verdict"]

    assert "1 new function is tested" in verdict["sentence"]
    assert sorted(f"{each['place']} {each['what']}" for each in verdict["unproven"]) == [
        "shop/cart.py:3 no test fails with `/` in place of `*`",
        "shop/cart.py:7 no test fails with `>=` in place of `>`",
        "shop/cart.py:8 no test runs this line",
    ]


@long
def test_a_hold_names_the_function_and_its_mutants_and_a_command_that_gets_past_it(user):
    repo = shop(user, FEE + DISCOUNT, "assert cart.discount(50) is not None")

    held = user.run("check", "--base=main", cwd=repo, code=1).stdout

    assert "shop/cart.py::discount can give a wrong result, and no test fails" in held
    assert "41 in place of 40" in held and "7 in place of 40" in held
    command = next(line for line in held.splitlines() if "--allow" in line)
    user.run(*shlex.split(command.partition("bondsmith ")[2]), cwd=repo)


@long
def test_probes_that_do_not_run_are_no_pass_and_no_hold(user):
    refuses = '\nassert "exec" + "(" not in open(__file__).read()\n'
    repo = shop(user, FEE + DISCOUNT + refuses, "assert cart.discount(50) == 40")

    verdict = user.json("check", "--base=main", cwd=repo, code=4)["verdict"]

    assert verdict["sentence"] == "the tests do not run once the code has probes"
