"""A JavaScript test that must fail, by the assertions that its file uses."""

import re

from bondsmith.runners.languages.javascript.calls import Call
from bondsmith.runners.languages.javascript.results import grouped
from bondsmith.runners.languages.javascript.source import parse
from bondsmith.runners.syntax import appended, field, walk

_EQUALS = r"(?:(?:to|be|deep)\.)*(?:equals?|eql?)"  # as chai and should.js have it
_MATCHER = re.compile(rf"expect\(.*\)\.(toBe|toEqual|toStrictEqual|toBeCloseTo|toBeGreaterThan|{_EQUALS})", re.S)
_SHOULD = re.compile(rf".*\.(should\.{_EQUALS})", re.S)
_ASSERTION = re.compile(r"(assert\.)?(equal|strictEqual|deepEqual|deepStrictEqual)")


def with_canary(path: str, source: bytes, like: str, token: str, standalone: str, needs_only: bool) -> bytes:
    """Appends a canary. `standalone`, with TOKEN and CALL filled in, declares it if the file shows no way to."""
    *tried, last = _checks(path, source) or ["throw new Error('1 is not 2')"]
    body = "".join(f"  try {{ {check}; return; }} catch {{}}\n" for check in tried)
    call = f"('{token}', () => {{\n{body}  {last};\n}})"
    callee = _callee(grouped(path, source), like, needs_only)
    text = callee + call if callee else standalone.replace("TOKEN", token).replace("CALL", call)
    return appended(source, f";{text};\n")


def _callee(tests: dict[str, list[Call]], like: str, needs_only: bool) -> str | None:
    """The function to declare the canary with. Where some tests are marked `only`, it may have to be too."""
    if not (model := next((call for call in tests.get(like, ()) if not call.in_helper), None)):
        return None
    focused = any("only" in call.modifiers or call.callee == "fit" for group in tests.values() for call in group)
    return f"{model.callee}.only" if needs_only and focused and model.callee != "fit" else model.callee


def _checks(path: str, source: bytes) -> list[str]:
    """A false assertion of each kind that the file uses. The canary passes if any does not throw."""
    callees = {field(node, "function") for node in walk(parse(path, source)) if node.type == "call_expression"}
    checks = {f"expect(1).{found[1]}(2)" for callee in callees if (found := _MATCHER.fullmatch(callee))}
    checks |= {f"(1).{found[1]}(2)" for callee in callees if (found := _SHOULD.fullmatch(callee))}
    checks |= {
        f"{callee}(1, 2)"
        for callee in callees
        if _ASSERTION.fullmatch(callee) and ("." in callee or b"node:assert" in source)
    }
    return sorted(checks | {f"{callee}(0)" for callee in callees & {"assert", "assert.ok"}})
