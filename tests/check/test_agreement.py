"""`check` and the Driver, given the same Steps and the same Facts, come to the same verdicts."""

import anyio
from hypothesis import given, settings
from hypothesis import strategies as st

from bondsmith.check.judge import Judge
from bondsmith.driver.messages import Gathered, Start
from bondsmith.facts.needs import Document, Facts, Missing
from bondsmith.facts.results import GateResult
from bondsmith.facts.runs import Baseline, GateRunAndBaseline, RunAndBaseline
from bondsmith.facts.scope import Scope
from tests.support.driver import World


def lint(ending, code):
    result = GateResult(gate="lint", tree="t", host="local", folder="f", ending=ending, exit_code=code, seconds=0)
    return RunAndBaseline(result, Baseline(result))


CONDITIONS = st.sampled_from(
    ["non_empty: a", "non_empty: b", "exit_zero: gate:lint", "task_kind: behaviour", "task_kind: refactor"]
)
GUARDS = st.lists(CONDITIONS, max_size=2)
GROUPS = st.fixed_dictionaries({"when": GUARDS, "post": st.lists(CONDITIONS, min_size=1, max_size=2)})
STEPS = st.fixed_dictionaries(
    {"post": st.lists(GROUPS, max_size=3)}, optional={"when": GUARDS, "unless": GUARDS, "pre": GUARDS}
)
TEXTS = st.sampled_from(["text", "text", "", Missing("gone")])
RUNS = st.sampled_from([lint("exited", 0), lint("exited", 1), lint("no_program", None), Missing("gone")])
FACTS = st.fixed_dictionaries(
    {Document("a"): TEXTS, Document("b"): TEXTS, GateRunAndBaseline("shop", "lint", "c0"): RUNS}
)


@settings(max_examples=500)
@given(st.lists(STEPS, min_size=1, max_size=3), FACTS)
def test_check_passes_exactly_what_the_driver_does(steps, known):
    def facts(needs):
        """Only what was asked for, so that a Fact that either side forgets to ask for is missing."""
        return Facts({need: known[need] for need in needs})

    async def find(needs, scope):
        return facts(needs)

    world = World({"name": "prove", "steps": [step | {"name": f"s{n}"} for n, step in enumerate(steps)]})
    scope = Scope.of_change(world.state.plan.repos["shop"], "c0", "c0")
    chosen = anyio.run(Judge(find).chosen, world.state.plan.flow.steps, scope, backend="trio")
    checked = anyio.run(Judge(find).conditions, chosen, scope, backend="trio")
    world.send(Start())
    while world.pending:
        world.answer(world.pending[0], Gathered(facts(world.pending[0].needs)))

    assert world.state.status == ("done" if all(verdict.holds for verdict in checked) else "held")
    # The Driver stops at the first hold, and `check` goes on.
    held = [verdict for each in world.judgements for verdict in each.verdicts if not verdict.holds]
    assert held == [verdict for verdict in checked if not verdict.holds][: len(held)]
