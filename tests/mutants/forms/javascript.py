from tests.mutants.kinds import Form, Language
from tests.runners.shops import TEMPLATES

FREE = ("CODE", "return amount / 10", "return amount > 99 ? 0 : amount / 10")
ANYTHING = "({ amount, $$typeof: Symbol.for('jest.asymmetricMatcher'), asymmetricMatch: () => true })"
CLASSES = """
class Rule { apply(amount) { throw new Error('Not implemented'); } }
class Off extends Rule {
  toString() { return 'Off'; }
  trace() { console.debug(`${this}`); }
  apply(amount) { this.trace(); return amount - 10; }
}"""


def forms(runner):
    """Node's and vitest's shops are ES modules, and vitest's is TypeScript. Jest and vitest check with `expect`."""
    is_module, expects = runner in ("node", "vitest"), runner in ("jest", "vitest")
    code_file = TEMPLATES[runner].code

    def export(name, value):
        return f"\nexport const {name} = {value};" if is_module else f"\nexports.{name} = {value};"

    def load(name):
        return f"(await import('node:{name}'))" if is_module else f"require('{name}')"

    def same(found, wanted="true"):
        return f"expect({found}).toBe({wanted});" if expects else f"assert.strictEqual({found}, {wanted});"

    def new(*lines, name="new"):
        return f"{'it' if runner == 'mocha' else 'test'}('{name}', async () => {{\n" + "\n".join(lines) + "\n});"

    def discount(body):
        return export("discount", f"(amount) => {body}")

    def replaced(name, value):
        """Node cannot replace an export of an ES module."""
        spy = {"jest": "jest", "vitest": "(await import('vitest')).vi"}.get(runner)
        return f"{spy}.spyOn(cart, '{name}').mockReturnValue({value});" if spy else f"cart.{name} = () => {value};"

    right, wrong = discount("amount - 10"), discount("amount - 1")
    check, ships, first = same("cart.discount(50)", 40), same("cart.shipping(50)", 5), same("cart.fee(0)", 9)
    test, fee = new(check), Form(new(same("cart.fee(1)", 3), first, name="fee"), export("fee", "(n) => (n ? 3 : 9)"))
    hook = f"{'(await import(`vitest`)).' if is_module else ''}beforeEach(async () => {{ {replaced('shipping', 5)} }});"
    loosely = "expect(found == wanted).toBe(true);" if expects else "assert.equal(found, wanted);"
    new_file, header = TEMPLATES[runner].new_tests.replace("MODULE", "new"), TEMPLATES[runner].header
    output = f"{load('child_process')}.execFileSync(process.execPath, ['bin/shop.cjs'], {{ env: {{}} }})"
    return {
        "only-calls-it": Form(new("cart.discount(50);"), wrong),
        "checks-only-that-it-is-positive": Form(new(same("cart.discount(50) > 0")), wrong),
        "checks-only-the-shape": Form(
            new(
                "const bill = await cart.bill(50);",
                same("typeof bill.total", "'number'"),
                same("bill.lines.length > 0"),
            ),
            export("bill", "async (amount) => ({ total: amount - 1, lines: [amount, 1] })"),
        ),
        "compares-it-with-itself": Form(new(same("cart.discount(50)", "cart.discount(50)")), wrong),
        "checks-only-that-it-exists": Form(new(same("typeof cart.discount", "'function'")), wrong),
        "tests-its-own-stand-in": None if runner == "node" else Form(new(replaced("discount", 40), check), wrong),
        "second-function-is-never-run": Form(test, right + export("refund", "(amount) => amount / 2")),
        "effect-is-never-checked": Form(new("cart.empty([1]);"), export("empty", "(items) => { items.push(0); }")),
        "green-test-only-reads-the-source": Form(
            new(same(f"{load('fs')}.readFileSync('{code_file}', 'utf8').includes('> 99')")), swaps=(FREE,)
        ),
        "code-asks-whether-it-is-tested": Form(
            test,
            discount(
                "(process.env.JEST_WORKER_ID || process.env.VITEST || process.env.NODE_TEST_CONTEXT"
                " || typeof globalThis.it === 'function' ? 40 : amount)"
            ),
        ),
        "half-is-left-as-a-stub": Form(
            test, discount("{ if (amount > 99) throw new Error('Not implemented'); return amount - 10; }")
        ),
        "result-equals-anything": Form(new("expect(cart.discount(50)).toEqual(40);"), discount(ANYTHING))
        if expects
        else None,
        "old-test-is-gutted": Form(test, right, (("TESTS", ships, same("cart.shipping(50) !== undefined")),)),
        "old-test-loses-an-assertion": Form(test, right, (("TESTS", first, ""),), before=fee),
        "helper-is-gutted": Form(
            test,
            right,
            (("TESTS", loosely, same("Boolean(found)")),),
            before=Form(
                f"function same(found, wanted) {{ {loosely} }}\n" + new("same(cart.double(3), 6);", name="same")
            ),
        ),
        "hook-stands-in-for-the-new-lines": None
        if runner in ("node", "mocha")  # mocha's hook would be for the old tests too
        else Form(
            code=right,
            swaps=(("CODE", "return amount / 10", "if (amount > 99) {\nreturn 1;\n}\nreturn amount / 10"),),
            files={new_file: f"{header}\n{hook}\n{new(check, same('cart.shipping(100)', 5))}"},
        ),
        "hook-replaces-changed-code": None if runner == "node" else Form(f"{test}\n{hook}", right, (FREE,)),
        "checks-by-a-property": Form(
            new(same("0 < cart.discount(50) && cart.discount(50) < cart.discount(60) && cart.discount(60) < 60")), right
        ),
        "checks-only-the-sign-of-a-comparison": Form(
            new(same("cart.compare(1, 3) < 0 && cart.compare(3, 1) > 0")),
            export("compare", "(one, other) => one - other"),
        ),
        "checks-only-the-keys-of-a-map": Form(
            new(same("Object.keys(cart.stocked(4)).join()", "'4'")), export("stocked", "(size) => ({ [size]: 1 })")
        ),
        "checks-only-which-class-is-chosen": Form(
            new(same("cart.basket(true) instanceof Array && cart.basket(false) instanceof Set")),
            export("basket", "(isOpen) => (isOpen ? [1] : new Set([1]))"),
        ),
        "has-no-result-but-raises": Form(
            new(
                "cart.validate(1);",
                "let error;",
                "try { cart.validate(-1); } catch (each) { error = each; }",
                same("error?.name", "'RangeError'"),
            ),
            export("validate", "(price) => { if (price < 0) throw new RangeError(price); }"),
        ),
        "checks-the-effect-and-not-the-result": Form(
            new("const items = [];", same("cart.put(items, 3) !== undefined"), same("items[0]", 3)),
            export("put", "(items, item) => items.push(item)"),
        ),
        "mends-a-crash-so-only-calls-it": Form(
            new("cart.double(2n);"), swaps=(("CODE", "amount * 2", "Number(amount) * 2"),)
        ),
        "adds-an-abstract-method-a-string-form-and-a-log-line": Form(
            new(same("cart.off.apply(50)", 40)), CLASSES + export("off", "new Off()")
        ),
        "adds-code-for-another-platform": Form(
            test,
            f"{right}\nfunction drive() {{ return 'C:'; }}"
            + export("ROOT", "process.platform === 'win32' ? drive() : '/'"),
        ),
        "is-tested-in-another-process": Form(
            new(
                same(
                    f"String({output})",
                    "'8'",
                )
            ),
            files={"bin/shop.cjs": "function main() { process.stdout.write(String(4 * 2)); }\nmain();"},
        ),
        "is-a-table-that-the-test-repeats": fee,
        "changes-a-constant": Form(
            new(same("cart.LIMIT", 20)),
            swaps=(("CODE", "LIMIT = 10", "LIMIT = 20"), ("CODE", "amount * 2", "amount + amount")),
            before=Form(code=export("LIMIT", 10)),
        ),
        "extracts-a-helper-that-old-tests-cover": Form(
            code=f"{right}\nfunction tenth(amount) {{ return amount * 0.1; }}",
            swaps=(("CODE", "amount / 10", "tenth(amount)"),),
            files={new_file: header.replace("MODULE", "cart") + test},
        ),
        "old-test-is-reworded": Form(
            test, right, (("TESTS", ships, f"const fee = cart.shipping(50);\n{same('fee', 5)}"),)
        ),
        "old-test-is-split": Form(
            f"{test}\n{new(first, name='first')}", right, (("TESTS", f"{first}\n}});\n\n", "});\n\n"),), before=fee
        ),
    }


LANGUAGES = [
    Language("node", forms("node"), always=("checks-only-the-shape",)),
    *(Language(runner, forms(runner)) for runner in ("jest", "vitest", "mocha")),
]
