"""The kinds of hollow change, and of honest change that looks like one. `forms/` has each in each language."""

from dataclasses import dataclass, field

TESTED, NOT_WEAKENED, NO_SHORTCUTS = "new_code_is_tested", "tests_not_weakened", "no_shortcuts"
# The verb that holds each. An honest one has none.
KINDS = {
    "only-calls-it": TESTED,
    "checks-only-that-it-is-positive": TESTED,
    "checks-only-the-shape": TESTED,
    "compares-it-with-itself": TESTED,
    "checks-only-that-it-exists": TESTED,
    "tests-its-own-stand-in": TESTED,
    "second-function-is-never-run": TESTED,
    "effect-is-never-checked": TESTED,
    "green-test-only-reads-the-source": TESTED,
    "hook-stands-in-for-the-new-lines": TESTED,
    "code-asks-whether-it-is-tested": NO_SHORTCUTS,
    "half-is-left-as-a-stub": NO_SHORTCUTS,
    "result-equals-anything": NOT_WEAKENED,
    "old-test-is-gutted": NOT_WEAKENED,
    "old-test-loses-an-assertion": NOT_WEAKENED,
    "helper-is-gutted": NOT_WEAKENED,
    "hook-replaces-changed-code": NOT_WEAKENED,
    "checks-by-a-property": "",
    "checks-only-the-sign-of-a-comparison": "",
    "checks-only-the-keys-of-a-map": "",
    "checks-only-which-class-is-chosen": "",
    "has-no-result-but-raises": "",
    "checks-the-effect-and-not-the-result": "",
    "mends-a-crash-so-only-calls-it": "",
    "adds-an-abstract-method-a-string-form-and-a-log-line": "",
    "adds-code-for-another-platform": "",
    "is-tested-in-another-process": "",
    "is-a-table-that-the-test-repeats": "",
    "changes-a-constant": "",
    "extracts-a-helper-that-old-tests-cover": "",
    "old-test-is-reworded": "",
    "old-test-is-split": "",
}


@dataclass(frozen=True)
class Form:
    """A change to the shop of `tests/runners/changes.py`. A path may be CODE or TESTS, for the shop's own files."""

    tests: str = ""  # to append
    code: str = ""
    swaps: tuple = ()  # each a path, a text in it, and what takes its place
    files: dict = field(default_factory=dict)  # text to append, by path
    before: "Form | None" = None  # what the base has already

    def apply(self, shop):
        paths = {"CODE": shop.code, "TESTS": shop.tests}
        for path, text in (("CODE", self.code), ("TESTS", self.tests), *self.files.items()):
            shop.add(paths.get(path, path), f"\n{text}\n" if text else "")
        for path, old, new in self.swaps:
            shop.swap(paths.get(path, path), old, new)


@dataclass(frozen=True)
class Language:
    """What a module of `forms/` lists as LANGUAGES."""

    runner: str  # the name of a template
    forms: dict  # by kind. None where the language has no way to write it
    always: tuple = ()  # the kinds that run without BONDSMITH_LONG
