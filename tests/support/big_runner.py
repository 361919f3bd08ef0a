"""A stand-in for each runner, which reports a big suite in that runner's format and runs nothing.

It is copied into a repo. A test passes if code.txt has the first word of its name. With the word `fault` there, one in
forty fails.
"""

import glob
import json
import os
import re
import sys
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

MANY = "old_many"  # the test that has the rows
CANARY = re.compile(r"[0-9a-f]{16}")
OUTPUT = "the total is 41, where 42 was expected\n" + "  at a frame of the stack, in some file of the shop\n" * 20


def junit(results):
    yield "<testsuite>"
    for file, name, row, passed in results:
        end = "/>" if passed else f"><failure>{OUTPUT}{name}{row}</failure></testcase>"
        title = f"{name}[{row}]" if row else name
        yield f'<testcase classname="{file[:-4].replace("/", ".")}" file="{file}" name="{title}" time="0.001"{end}'
    yield "</testsuite>"


def lines(titles):
    def report(results):
        yield '"start"'
        root = os.getcwd()
        for file, name, row, passed in results:
            ending = '"passed", ""' if passed else f'"failed", {json.dumps(OUTPUT + name + row)}'
            yield f'["{root}/{file}", [{titles(name, row)}], {ending}]'
        yield '"end"'

    return report


def go(results):
    """The events that the shim keeps."""
    yield '"start"'
    for folder, own in groupby(results, key=lambda each: each[0].rpartition("/")[0]):
        package, ending = f'"Package":"example.com/shop/{folder}"', "pass"
        for _, name, row, passed in own:
            test = f'{package},"Test":"{name}{row and "/"}{row}"'
            yield f'{{"Action":"run",{test}}}'
            for line in () if passed else OUTPUT.splitlines(keepends=True):
                ending = "fail"
                yield f'{{"Action":"output",{test},"Output":{json.dumps(line)}}}'
            yield f'{{"Action":"{"pass" if passed else "fail"}",{test},"Elapsed":0}}'
        yield f'{{"Action":"{ending}",{package},"Elapsed":0}}'
    yield '"end"'


def cargo(results):
    yield '"start"'
    for file, own in groupby(results, key=lambda each: each[0]):
        tests = {f"{name}::{row}" if row else name: passed for _, name, row, passed in own}
        failed = [name for name, passed in tests.items() if not passed]
        yield f"     Running {file} (target/debug/deps/{file[6:-3]}-0123)\n\nrunning {len(tests)} tests"
        yield from (f"test {name} ... {'ok' if passed else 'FAILED'}" for name, passed in tests.items())
        yield from (f"failures:\n\n---- {name} stdout ----\n{OUTPUT}" for name in failed)
        yield f"test result: ok. {len(tests) - len(failed)} passed; {len(failed)} failed; 0 ignored"
    yield '"end"'


class Language(NamedTuple):
    path: str  # of a file, by its number and that of its folder
    head: str
    test: str
    names: str  # a pattern that finds them in the source
    report: Callable
    beside: dict

    def file(self, number, names):
        tests = (self.test.replace("NAME", name) for name in names)
        text = self.head + "".join(tests).replace(f'test("{MANY}"', f'test.each(rows)("{MANY} %s"')
        return {self.path.format(number, number // 50): text}


LANGUAGES = {
    "junit": Language("tests/d{1}/t{0}.txt", "", "NAME\n", r"\w+", junit, {}),
    "pytest": Language(
        "tests/d{1}/test_{0}.py",
        "",
        "def test_NAME():\n    assert total([1, 2]) == 3\n\n\n",
        r"def (test\w+)",
        lines(lambda name, row: f'"{name}[{row}]"' if row else f'"{name}"'),
        {},
    ),
    "jest": Language(
        "tests/d{1}/t{0}.test.js",
        "",
        'test("NAME", () => {\n  expect(total([1, 2])).toBe(3);\n});\n',
        r"""\btest\S*\(["'](\w+)""",
        lines(lambda name, row: f'"{name} {row}"' if row else f'"{name}"'),
        {"package.json": "{}"},
    ),
    "go": Language(
        "d{1}/t{0}_test.go",
        'package shop\n\nimport "testing"\n\n',
        "func Test_NAME(t *testing.T) {\n\tcheck(t, Total(1, 2), 3)\n}\n\n",
        r"func (Test\w+)",
        go,
        {"go.mod": "module example.com/shop\n"},
    ),
    "cargo": Language(
        "tests/t{0}.rs",
        "",
        "#[test]\nfn NAME() {\n    assert_eq!(total(&[1, 2]), 3);\n}\n\n",
        r"fn (\w+)",
        cargo,
        {"Cargo.toml": '[package]\nname = "shop"\n', "src/lib.rs": "\n"},
    ),
}


def results(language, rows, words):
    count, has_fault = 0, "fault" in words
    for path in sorted(glob.glob(f"**/*{os.path.splitext(language.path)[1]}", recursive=True)):
        with open(path) as file:
            names = re.findall(language.names, file.read()) if path != "code.txt" and path != "big_runner.py" else ()
        for name in names:
            is_there = any(f"{word}_" in name for word in words) and not CANARY.search(name)
            for row in map("case_{}".format, range(rows)) if name.endswith(MANY) else ("",):
                count += 1
                yield path, name, row, is_there and not (has_fault and count % 40 == 0)


def main(runner, rows):
    with open("code.txt") as code:
        found = list(results(LANGUAGES[runner], int(rows), code.read().split()))
    with open(os.environ["BONDSMITH_REPORT"], "w") as report:
        report.writelines(f"{line}\n" for line in LANGUAGES[runner].report(found))
    sys.exit(not all(passed for *_, passed in found))


if __name__ == "__main__":
    main(*sys.argv[1:])
