"""Reads from a failure's output why a test failed on the old code: for want of a name, or because of what the code did.

A name counts as missing only if the change brings it. Old code that crashes on a misspelt attribute fails in the same
words, and to mend that is to change behaviour.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from bondsmith.facts.runs import Cause

NEW_PACKAGE = "The package that holds these tests is new."
_NEVER = "(?!)"
_KEYWORDS = {"const", "let", "var", "new", "await", "async", "function", "return", "undefined", "null", "true", "false"}
_NO_FILE = re.compile(r"No such file or directory|no such file or directory|ENOENT|: not found")


@dataclass(frozen=True)
class NewNames:
    """What a change brings to the code."""

    written: Collection[str]  # the words of the changed files of code, as they now are
    added: Collection[str]  # those that no changed file had before
    files: Collection[str]  # the last part of each new path


@dataclass(frozen=True)
class Messages:
    """The patterns of one language's errors."""

    no_module: str  # within one line
    no_name: str  # one of its groups is the name
    other_form: str = _NEVER
    error: str = r"(?s).+"  # finds the errors in an output, each of which is judged alone
    only_last: bool = False  # whether earlier ones were caught, and led to the last
    no_value: str = _NEVER  # of a language in which a missing name is only a value, and is not named

    def lacks_module(self, output: str) -> bool:
        """Goes line by line, since thousands of failures share most of their lines, and a search is slow."""
        return any(_is_found(self.no_module, line) for line in output.split("\n"))

    def cause(self, output: str, test: str, new: NewNames) -> Cause:
        """Returns the worst cause among a failure's errors. `test` is its source, where that is known."""
        errors = [found[0] for found in re.finditer(self.error, output, re.M)] or [output]
        causes = {self._cause(error, test, new) for error in (errors[-1:] if self.only_last else errors)}
        return "behaviour" if "behaviour" in causes else "other_form" if "other_form" in causes else "missing_name"

    def _cause(self, error: str, test: str, new: NewNames) -> Cause:
        names = (name for found in re.finditer(self.no_name, error, re.M) for name in found.groups())
        if error == NEW_PACKAGE or self.lacks_module(error):
            return "missing_name"
        if any(name in new.written for name in names if name):
            return "missing_name"
        if _NO_FILE.search(error) and any(word in new.files for word in re.findall(r"[\w.-]+", error)):
            return "missing_name"
        if re.search(self.no_value, error, re.M) and any(word in new.added for word in _used_names(test)):
            return "missing_name"
        return "other_form" if re.search(self.other_form, error, re.M) else "behaviour"


def words(source: str) -> set[str]:
    return set(re.findall(r"[^\W\d][\w$]*", source))


def _used_names(test: str) -> set[str]:
    return words(re.sub(r'"[^"]*"', "", test)) - _KEYWORDS


_BUILT_IN = "NoneType|str|bytes|int|float|bool|list|tuple|dict|set"
PYTHON = Messages(
    error=r"^(?:E {3,}|UNEXPECTED EXCEPTION: | {4}(?=\w+Error: ))?(?:[\w.]+(?:Error|Exception)|Failed|assert)[:( ].*",
    only_last=True,
    no_module=r"^(?:E +|UNEXPECTED EXCEPTION: | *)(?:ImportError|ModuleNotFoundError)\b|: No module named ",
    no_name=r"NameError[:(].*?name '(\w+)' is not defined"
    rf"|AttributeError[:(](?!.*'(?:{_BUILT_IN})' object).*(?:has no|does not have the) attribute '(\w+)'"
    r"|AttributeError: (\w+)$|TypeError[:(].*unexpected keyword argument '(\w+)'",
    other_form=r"TypeError[:(].*(?:\(\) (?:takes|missing|got) |can't be used in 'await')",
)
_OF_ANY_VALUE = "map|filter|forEach|reduce|join|includes|slice|split|trim|push|then|catch|toFixed"
JAVASCRIPT = Messages(
    no_module=r"^\W*(?:\w*Error(?: \[\w+\])?: )?(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)"
    r"|Could not locate module)|ERR_MODULE_NOT_FOUND|ERR_PACKAGE_PATH_NOT_EXPORTED|ERR_UNSUPPORTED_DIR_IMPORT"
    r"|does not provide an export named|Named export '.*' not found|\bTS(?:2304|2305|2307|2339|2551|2614|2724)\b",
    no_name=rf"(?<![\w$])(?!(?:{_OF_ANY_VALUE}) )([\w$]+)\)? is not (?:a function|a constructor|defined|iterable)"
    r"|(?<![\w$])([\w$]+)[`\"]? (?:property )?does not exist",
    other_form=r"\bTS\d{4}\b",
    no_value=r"Cannot (?:read|destructure) propert.*undefined|Received(?: value)?: +undefined|^\+ undefined"
    r"|\bundefined !?==|expected undefined |extends value undefined|Right-hand side of 'instanceof'",
)
GO = Messages(
    error=r"^\S+\.go:\d+:\d+: (?!too many errors|.* and not used|declared and not used).*",
    no_module=r"^\S+\.go:\d+:\d+: (?:undefined: |.* undefined \(|unknown field |name \w+ not exported|"
    r"no required module provides|package \S+ is not in |cannot find (?:package|module)|.*no (?:non-test )?Go files)"
    r"|^found packages |no non-test Go files in ",
    no_name=_NEVER,
    other_form=r"^\S+\.go:\d+:\d+: |\[(?:build|setup) failed\]",
)
_NO_SUCH_ITEM = "0026|0405|0407|0412|0422|0425|0432|0433|0463|0531|0559|0560|0583|0599|0603|0609|0616|0624"
RUST = Messages(
    error=r"^error(?:\[(?!E028[23])E\d+\]|: (?!could not compile|aborting|(?:doc)?test failed|\d+ target)).*",
    no_module=rf"^error(?:\[E(?:{_NO_SUCH_ITEM})\]|: cannot find (?:derive )?(?:macro|attribute)|: couldn't read)",
    no_name=_NEVER,
    other_form=r"^error\b",
)
ANY_LANGUAGE = Messages(
    no_module="|".join(
        [
            *(each.no_module for each in (PYTHON, JAVASCRIPT, GO, RUST)),
            r"cannot find symbol|cannot load such file|[Uu]nresolved reference|undefined reference to|CS0(?:103|246)",
        ]
    ),
    no_name="|".join(
        [
            *(each.no_name for each in (PYTHON, JAVASCRIPT)),
            r"(?:undefined (?:local variable or )?(?:method|function)|uninitialized constant) \S*?(\w+)\W*(?: |$)",
        ]
    ),
)


@lru_cache(maxsize=2**14)
def _is_found(pattern: str, line: str) -> bool:
    return bool(re.search(pattern, line))
