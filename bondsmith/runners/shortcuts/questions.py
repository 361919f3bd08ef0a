"""Which comparisons ask whether a test runner is running. Each side is given as `Reader.spelled` has it."""

import re
from collections.abc import Sequence

from bondsmith.runners.shortcuts.messages import COMPUTED

# What a runner, or Bondsmith around it, sets for the tests.
VARIABLE = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID|_MODE)?|NODE_TEST_CONTEXT"
    r"|MOCHA_WORKER_ID|NEXTEST(_RUN_ID|_EXECUTION_MODE)?|BONDSMITH_[A-Z_]+"
)
# The last word of a function that looks for one value in another.
SEARCHES = re.compile(
    r"(?i)get|has|hasattr|getattr|(__)?contains(_key|__)?|includes|(starts|ends)_?with|has(prefix|suffix)|r?find|count"
    r"|(last)?index(of)?|search|(full|fn)?match(string)?|is_match|test|intersection|isdisjoint|eq|equal(fold)?"
)
DEVELOPMENT = "development"  # to ask for this mode or that of tests is to tell production from the rest
_STRING = re.compile(r'"([^"]*)"')
_AROUND_CONSTANTS = re.compile(
    r"(\W|\b(re\.compile|regexp\.MustCompile|new|RegExp|Set|(frozen)?set|string|byte|Some|Ok|vec|iter|to_string|into)\b)*"
)
_RUNNER = r"(?<![a-z])(py\\?\.?test|unittest|nose(tests|2)|jest|vitest|mocha|node:test|nextest)(?![a-z])"
_OF_A_TEST = r"(?<![A-Za-z])([Tt]est(s|ing)?|conftest|spec(?=\\?\.))(?![a-z])"
_OWN_ARGUMENTS = r"(argv|Args)(\[[1-9]|\.slice\([1-9])|\.(skip|nth)\([1-9]|[pP]arse|docopt|yargs|minimist"
_COMMAND_LINE = r"\b(sys\.(orig_)?argv|process\.(argv|execArgv)|os\.Args|env::args(_os)?)\b"
_PROGRAM = (
    r"\b(sys\.argv\[0\]|os\.Args\[0\]|os\.Executable\(|env::current_exe\(|process\.(argv\[1\]|title)|require\.main\b"
    r'|__main__\b|(environ|getenv|env)(\.get)?[(\[]"_"|process\.env\._\b)'
)
_STACK = (
    r"\b(inspect\.(stack|currentframe|getouterframes)|sys\._getframe|traceback\.(extract|format|walk)_stack"
    r"|runtime\.(Caller|Callers|CallersFrames|FuncForPC|Stack)|debug\.Stack|Backtrace::\w+|thread::current)\("
    r"|\bError\([^()]*\)\)?\.stack\b"
)
_MODE = r"\benv\W+(get\W+)?(NODE_ENV|BABEL_ENV|npm_lifecycle_event)\b|\bimport\.meta\.env\.MODE\b"
# What is looked at, and what is looked for in it.
_QUESTIONS = [
    (re.compile(where), re.compile(what))
    for where, what in (
        (r'\bsys\.modules\b(?!(\.get\(|\[)(?!"__main__))', r"^(_?pytest|unittest|nose2?|conftest|tests?)(\.|$)|^test_"),
        (r"\brequire\.cache\b", _RUNNER),
        (r"(?i)\benv(ironb?)?\b|getenv\(", rf"^({VARIABLE.pattern})=?$|^(PYTEST|JEST|VITEST|BONDSMITH)_?(RUNNING)?$"),
        (_MODE, r"^test$"),
        (_PROGRAM, rf"{_RUNNER}|{_OF_A_TEST}|^/?deps/?$"),
        (rf"^(?!.*({_OWN_ARGUMENTS})).*{_COMMAND_LINE}", rf"^(?!-).*{_RUNNER}|\.test$|^--(test-threads|nocapture)"),
        (r"^sys\.argv(\[1?:2?\])?$", r"^test$"),  # as Django's tests are started
        (_COMMAND_LINE, r"^-test\."),
        (r"\bprocess\.execArgv\b", r"^--test$"),
        (r"", r"\btRunner\b"),  # which calls each test of Go
        (_STACK, rf"{_RUNNER}|{_OF_A_TEST}"),
        (r"^(globalThis|global|window|self)$", r"^(jest|vi|describe|it|expect|__vitest_\w+)$"),
        (r"^sys$", r"^_called_from_test$"),  # which pytest's manual has a conftest.py set
    )
]


def constants(spelled: str) -> list[str]:
    """Returns the strings of an expression that is a string, a pattern or a collection of those, and nothing else."""
    is_constant = COMPUTED not in spelled and _AROUND_CONSTANTS.fullmatch(_STRING.sub("", spelled))
    return _STRING.findall(spelled) if is_constant else []


def may_be_sought(string: str) -> bool:
    """A quick test, which spares most files the spelling of their comparisons."""
    return string.count(" ") <= 1 and any(what.search(string) for _, what in _QUESTIONS)


def asks_for_tests(sides: Sequence[str]) -> bool:
    """Whether one side is something that shows a test runner, and another is what it shows then."""
    sought = [each for side in sides for each in constants(side)]
    if DEVELOPMENT in sought:
        return False
    others = [side for side in sides if not constants(side)] if sought else []
    return any(where.search(side) and any(map(what.search, sought)) for side in others for where, what in _QUESTIONS)


def reads_a_variable(function: str, first_argument: str) -> bool:
    """Whether a call is given the name of a runner's variable, and neither sets, removes nor prints it."""
    other_use = r"(?i)pop|del|set|put|remove|omit|add|append|push|print|log(?!ic)|warn|info|debug|error|exception"
    names = constants(first_argument)
    is_one = bool(names) and "(" not in first_argument and all(map(VARIABLE.fullmatch, names))
    return is_one and not re.search(other_use, function.rpartition(".")[2])
