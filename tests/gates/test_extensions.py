"""A tree runs only compiled code that was built from its own source."""

import subprocess
import sys
import sysconfig

import pytest

from bondsmith.facts.runs import RunAndBaseline
from bondsmith.facts.selector import TestSelector
from bondsmith.gates.setup import tree_setup
from bondsmith.verbs.outcome import outcome_of
from bondsmith.verbs.rules.gate_runs import passed
from tests.support.gates import Shop
from tests.support.repos import commit

pytestmark = pytest.mark.anyio

C = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", 0, -1, 0};
PyMODINIT_FUNC PyInit_fast(void) {
PyObject *m = PyModule_Create(&module); PyModule_AddIntConstant(m, "N", %s); return m; }
"""
FILES = {
    ".gitignore": "*.so\n",
    "setup.py": "from setuptools import *\n"
    "setup(name='p', packages=['p'], ext_modules=[Extension('p.fast', ['p/fast.c'], optional=True)])\n",
    "p/__init__.py": "try:\n    from .fast import N\nexcept ImportError:\n    N = 'fallback'\n",
    "p/fast.c": C % "VALUE",
}
GATE = "python -c 'import p; print(p.N)'"


def build(repo, value):
    """Builds it as no set-up could, so that its value shows whose build answers."""
    target = f"p/fast{sysconfig.get_config_var('EXT_SUFFIX')}"
    include = f"-I{sysconfig.get_path('include')}"
    link = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    subprocess.run(["cc", "-shared", "-fPIC", f"-DVALUE={value}", include, *link, "p/fast.c", "-o", target], cwd=repo)


@pytest.fixture
async def shop(tmp_path):
    async with Shop(tmp_path, FILES).open() as shop:
        shop.env["PATH"] = f"{sysconfig.get_path('scripts')}:{shop.env['PATH']}"
        yield shop


@pytest.mark.slow
async def test_the_users_build_serves_only_a_tree_with_the_source_that_it_was_built_from(shop):
    build(shop.repo, 1)
    assert await shop.says(GATE, {"p/other.py": "\n"}) == "1"
    assert (await shop.says(GATE, {"p/fast.c": C % 2})).splitlines()[-1] == "2"
    commit(shop.repo, {"p/fast.c": C % "no such thing"})  # and the user does not build again
    await shop.fetch()
    result = await shop.run(GATE)
    assert result.ending == "setup_failed" and "the module fast was not built" in result.tail


@pytest.mark.slow
async def test_what_the_set_up_built_on_the_base_does_not_answer_for_a_change(shop):
    setup = {"run": "CFLAGS=-DVALUE=1 python setup.py -q build_ext --inplace"}
    assert (await shop.says(GATE, {"p/fast.c": C % 2}, setup=setup)).splitlines()[-1] == "2"


@pytest.mark.slow
async def test_one_that_the_user_lacks_too_may_fail_to_build_and_the_result_says_so(shop):
    result = await shop.run(GATE)
    assert result.passed and result.tail.endswith("fallback\n") and result.left_out == ("the compiled extension",)
    verdict = passed(RunAndBaseline(result), TestSelector.of(()), reports=False)
    assert any("ran without it: the compiled extension" in line for line in outcome_of([verdict])["not_checked"])


async def test_a_change_to_the_sources_is_built_even_where_the_user_has_built_it(shop):
    base = shop.head
    commit(shop.repo, {"p/fast.c": C % "VALUE + 1"})
    build(shop.repo, 1)
    head = await shop.fetch()
    for began, builds in ((head, False), (base, True)):
        setup = tree_setup(caller := shop.caller(GATE, base=began, head=head), head, await caller.untracked())
        assert setup.runs_commands(local=True) == builds and setup.runs_commands(local=False)
