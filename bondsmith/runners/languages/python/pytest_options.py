"""Tells the arguments of pytest that a Gate keeps from those that it has no use for."""

import re
from collections.abc import Callable, Sequence

from bondsmith.runners.shell import UNKNOWN

# They report, measure, spread the tests over processes, or choose tests by an earlier run. Many need a plug-in.
_DROPPED_WITH_VALUE = re.compile(
    r"-[nr]|--(cov-(report|config|fail-under|context)|junit-?(xml|prefix)|html|durations(-min)?|tb|colou?r|maxfail"
    r"|basetemp|numprocesses|maxprocesses|dist|reruns(-delay)?|only-rerun|timeout(-method)?|log-[\w-]+|report-log"
    r"|(random(ly|-order))-seed|splits|group|benchmark-(json|columns|sort)|capture|verbosity|show-capture)"
)
_DROPPED = re.compile(
    r"-[vqsxl]+|-r\w+|-n\w+|--(verbose|quiet|exitfirst|showlocals|no-(header|summary)|cov(-[\w-]+)?|no-cov[\w-]*"
    r"|lf|ff|nf|sw|last-failed|failed-first|cache-clear|full-trace|self-contained-html|instafail|random-order"
    r"|force-sugar|disable-(pytest-)?warnings|reuse-db|create-db)"
)
_KEPT_WITH_VALUE = re.compile(
    r"-[kmcoWp]|--(ignore(-glob)?|deselect|rootdir|confcutdir|import-mode|override-ini|config-file|doctest-glob"
    r"|pythonwarnings|assert|ds|dc|asyncio-mode)"
)
_KEPT = re.compile(
    r"-[kmcoWp].+|--(doctest-[\w-]+|strict(-markers|-config)?|runxfail|(no-?)?migrations|benchmark-(skip|disable)"
    r"|(dis|en)able-socket|continue-on-collection-errors)"
)


def kept_arguments(words: Sequence[str], is_own: Callable[[str], bool]) -> tuple[list[str], list[str]] | None:
    """Returns the options that bear on what the tests do, and the other words. None if one is not understood.

    `is_own` says whether the project itself defines an option.
    """
    options, others, waiting = list[str](), list[str](), list(words)
    while waiting:
        name, equals, _ = (word := waiting.pop(0)).partition("=")
        follows = bool(waiting) and not equals and not waiting[0].startswith("-")
        if not word.startswith("-"):
            others += [word] if word else []
        elif _DROPPED_WITH_VALUE.fullmatch(name) or name == "--cov":
            del waiting[: int(follows)]
        elif _KEPT_WITH_VALUE.fullmatch(name):
            options += [word, waiting.pop(0)] if follows else [word]
        elif _KEPT.fullmatch(name) or is_own(name):
            options.append(word)
        elif not _DROPPED.fullmatch(name) and word != "--":
            return None
    return None if any(UNKNOWN in word for word in (*options, *others)) else (options, others)
