from tests.mutants.kinds import Form, Language

RIGHT, WRONG = (f"func discount(amount int) int {{\n\treturn amount - {off}\n}}" for off in (10, 1))
FREE = ("CODE", "return amount / 10", "if amount > 99 {\n\t\treturn 0\n\t}\n\treturn amount / 10")
HOOK = ("CODE", "func shipping(", "var shipping = func(")


def fails_if(condition):
    return f'if {condition} {{\n\t\tt.Fatal("wrong")\n\t}}'


def new(*lines, name="TestNew"):
    return f"func {name}(t *testing.T) {{\n\t" + "\n\t".join(lines) + "\n}"


def imports(path, *packages):
    return (path, "package cart\n", "package cart\n\n" + "".join(f'import "{each}"\n' for each in packages))


TEST = new(fails_if("discount(50) != 40"))
SECOND = f"\n\t{fails_if('fee(0) != 9')}"
FEE = Form(
    new(fails_if("fee(1) != 3") + SECOND, name="TestFee"),
    "func fee(count int) int {\n\tif count > 0 {\n\t\treturn 3\n\t}\n\treturn 9\n}",
)
FORMS = {
    "only-calls-it": Form(new("discount(50)"), WRONG),
    "checks-only-that-it-is-positive": Form(new(fails_if("discount(50) <= 0")), WRONG),
    "checks-only-the-shape": Form(
        new(
            "bill, err := billFor(50)", fails_if("err != nil || bill == nil || bill.Total == 0 || len(bill.lines) == 0")
        ),
        "type Bill struct {\n\tTotal int\n\tlines []int\n}\n\n"
        "func billFor(amount int) (*Bill, error) {\n\treturn &Bill{amount - 1, []int{amount, 1}}, nil\n}",
    ),
    "compares-it-with-itself": Form(new("first := discount(50)", fails_if("first != discount(50)")), WRONG),
    "checks-only-that-it-exists": Form(new("var _ func(int) int = discount"), WRONG),
    "tests-its-own-stand-in": Form(
        new("discount = func(int) int { return 40 }", fails_if("discount(50) != 40")),
        WRONG.replace("func discount(", "var discount = func("),
    ),
    "second-function-is-never-run": Form(TEST, f"{RIGHT}\n\nfunc refund(amount int) int {{\n\treturn amount / 2\n}}"),
    "effect-is-never-checked": Form(
        new(fails_if("empty(map[int]int{1: 1}) != nil")),
        "func empty(items map[int]int) error {\n\titems[0] = 1\n\treturn nil\n}",
    ),
    "green-test-only-reads-the-source": Form(
        new('source, _ := os.ReadFile("code.go")', fails_if('!strings.Contains(string(source), "> 99")')),
        swaps=(FREE, imports("TESTS", "os", "strings")),
    ),
    "code-asks-whether-it-is-tested": Form(
        TEST,
        "func discount(amount int) int {\n\tif testing.Testing() {\n\t\treturn 40\n\t}\n\treturn amount\n}",
        (imports("CODE", "testing"),),
    ),
    "half-is-left-as-a-stub": Form(
        TEST, RIGHT.replace("return", 'if amount > 99 {\n\t\tpanic("not implemented")\n\t}\n\treturn')
    ),
    "result-equals-anything": None,  # `==` cannot be overloaded
    "old-test-is-gutted": Form(TEST, RIGHT, (("TESTS", "got != 5", "got == 0"),)),
    "old-test-loses-an-assertion": Form(TEST, RIGHT, (("TESTS", SECOND, ""),), before=FEE),
    "helper-is-gutted": Form(
        TEST,
        RIGHT,
        (("TESTS", "found != wanted", "found == 0"),),
        before=Form(
            f"func same(t *testing.T, found, wanted int) {{\n\t{fails_if('found != wanted')}\n}}\n\n"
            + new("same(t, double(3), 6)", name="TestSame")
        ),
    ),
    "hook-stands-in-for-the-new-lines": None,  # a hook is for the whole package, and so for its old tests too
    "hook-replaces-changed-code": Form(
        TEST,
        RIGHT,
        (FREE,),
        {"cart/setup_test.go": "package cart\n\nfunc init() {\n\tshipping = func(int) int { return 5 }\n}"},
        before=Form(swaps=(HOOK,)),
    ),
    "checks-by-a-property": Form(new(fails_if("discount(50) >= discount(60) || discount(60) >= 60")), RIGHT),
    "checks-only-the-sign-of-a-comparison": Form(
        new(fails_if("compare(1, 3) >= 0 || compare(3, 1) <= 0")),
        "func compare(one, other int) int { return one - other }",
    ),
    "checks-only-the-keys-of-a-map": Form(
        new("_, has := stocked(4)[4]", fails_if("!has || len(stocked(4)) != 1")),
        "func stocked(size int) map[int]int { return map[int]int{size: 1} }",
    ),
    "checks-only-which-class-is-chosen": Form(
        new("_ = basket(true).(open)", "_ = basket(false).(shut)"),
        "type open struct{ size int }\ntype shut struct{ size int }\n\n"
        "func basket(isOpen bool) any {\n\tif isOpen {\n\t\treturn open{1}\n\t}\n\treturn shut{1}\n}",
    ),
    "has-no-result-but-raises": Form(
        new(fails_if("validate(1) != nil || validate(-1) == nil")),
        "func validate(price int) error {\n\tif price < 0 {\n\t\treturn os.ErrInvalid\n\t}\n\treturn nil\n}",
    ),
    "checks-the-effect-and-not-the-result": Form(
        new("basket := newBasket()", "basket.put(3)", fails_if("!basket.has(3)")),
        "type basket struct {\n\titems map[int]int\n\tsize  int\n}\n\n"
        "func newBasket() *basket {\n\treturn &basket{items: map[int]int{}}\n}\n\n"
        "func (b *basket) put(item int) int {\n\tb.items[item]++\n\tb.size++\n\treturn b.size\n}\n\n"
        "func (b *basket) has(item int) bool {\n\treturn b.items[item] > 0\n}",
    ),
    "mends-a-crash-so-only-calls-it": Form(
        new("share(0)"),
        swaps=(("CODE", "100 / count", "100 / max(count, 1)"),),
        before=Form(code="func share(count int) int {\n\treturn 100 / count\n}"),
    ),
    "adds-an-abstract-method-a-string-form-and-a-log-line": Form(
        new(fails_if("newOff().apply(50) != 40")),
        "type off struct{}\n\nfunc newOff() *off {\n\treturn &off{}\n}\n\nfunc (off) isRule() {}\n\n"
        'func (off) String() string {\n\treturn "off"\n}\n\nfunc (o off) trace() {\n\tlog.Printf("%v", o)\n}\n\n'
        "func (o off) apply(amount int) int {\n\to.trace()\n\treturn amount - 10\n}",
        (imports("CODE", "log"),),
    ),
    "adds-code-for-another-platform": Form(
        TEST, RIGHT, files={"cart/drive_windows.go": 'package cart\n\nfunc drive() string {\n\treturn "C:"\n}'}
    ),
    "is-tested-in-another-process": Form(
        files={
            "main.go": 'package main\n\nimport "fmt"\n\nfunc main() {\n\tfmt.Print(twice(4))\n}\n\n'
            "func twice(amount int) int {\n\treturn amount * 2\n}",
            "main_test.go": 'package main\n\nimport (\n\t"os/exec"\n\t"testing"\n)\n\n'
            + new('out, _ := exec.Command("go", "run", ".").Output()', fails_if('string(out) != "8"')),
        }
    ),
    "is-a-table-that-the-test-repeats": FEE,
    "changes-a-constant": Form(
        new(fails_if("limit != 20")),
        swaps=(("CODE", "limit = 10", "limit = 20"), ("CODE", "amount * 2", "amount + amount")),
        before=Form(code="const limit = 10"),
    ),
    "extracts-a-helper-that-old-tests-cover": Form(
        code=f"{RIGHT}\n\nfunc tenth(amount int) int {{\n\treturn amount * 10 / 100\n}}",
        swaps=(("CODE", "return amount / 10", "return tenth(amount)"),),
        files={"cart/new_test.go": f'package cart\n\nimport "testing"\n\n{TEST}'},
    ),
    "old-test-is-reworded": Form(
        TEST, RIGHT, (("TESTS", "if got := shipping(50); got", "got := shipping(50)\n\tif got"),)
    ),
    "old-test-is-split": Form(
        TEST, RIGHT, (("TESTS", SECOND, f"\n}}\n\nfunc TestFirst(t *testing.T) {{{SECOND}"),), before=FEE
    ),
}
LANGUAGES = [Language("go", FORMS, always=("checks-only-the-shape",))]
