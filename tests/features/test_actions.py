import importlib
import pkgutil

from bondsmith.features import actions
from bondsmith.flow.actions import ACTIONS, INTEGRATE


def test_the_actions_that_a_flow_may_name_are_those_with_a_module():
    names = [module.name for module in pkgutil.iter_modules(actions.__path__)]
    runnable = {name for name in names if hasattr(importlib.import_module(f"{actions.__name__}.{name}"), "run")}
    assert runnable == ACTIONS.keys() - {INTEGRATE}
