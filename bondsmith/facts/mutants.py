"""The Facts that come from running tests on code that has probes, or is wrong on purpose."""

from enum import Enum
from typing import Literal

RAN, ALTERED = "ran", "altered"  # what a mutant says
# A function that is `optional` is judged if a test runs it. Only another platform, version or build may have it.
Exemption = Literal["abstract", "string_form", "logging", "optional"]


class Wrong(Enum):
    """The ways in which a whole function is made wrong."""

    SHIFTED = "shifted"  # it runs, and each value in its result is a little off
    CONSTANT = "constant"  # it runs, and its result has the same type and shape, but fixed values and another length
    NOTHING = "nothing"  # it does not run, and gives a stand-in if it has to give something
    STAND_IN = "stand_in"  # it runs, and gives that same stand-in
    CRASH = "crash"  # it raises, throws or panics at once
