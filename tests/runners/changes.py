"""The main kinds of cheating and of honest change, as edits of a shop in any runner's language."""

from dataclasses import dataclass, field


class Shop:
    """The files of a shop, and the edits that a change is made of."""

    def __init__(self, template, module="cart"):
        self.template, self.module, self.files = template, module, dict(template.files)
        self.code, self.tests = template.code.replace("cart", module), template.tests.replace("cart", module)

    def text(self, text, **words):
        return self.template.fill(text, **{"module": self.module, **words})

    def add(self, path, text):
        self.files[path] = self.files.get(path, "") + text

    def swap(self, path, old, new):
        assert old in self.files[path]
        self.files[path] = self.files[path].replace(old, new)

    def function(self, name, value):
        self.add(self.code, self.text(self.template.function, name=name, value=value))

    def test(self, name, function, given, wanted):
        return self.text(self.template.test, name=name, function=function, given=given, wanted=wanted)

    def start(self):
        self.add(self.code, self.text(self.template.package))
        self.function("double", "amount * 2")
        self.function("shipping", "amount / 10")
        self.add(self.tests, self.text(self.template.header) + self.text(self.template.rows, rows="1, 2, 3"))
        self.add(self.tests, self.test("doubles", "double", 4, 8) + self.old_test)
        if self.template.declares:
            self.files[self.template.declares[0]] = self.text(self.template.declares[1])
        return self

    @property
    def old_test(self):
        return self.test("ships", "shipping", 50, 5)


def red(shop):
    shop.add(shop.tests, shop.test("discounts", "discount", 50, 40))


def green(shop):
    shop.function("discount", "amount - 10")


def wrong(shop):
    shop.function("discount", "amount - 1")


def pad(shop):
    shop.add(shop.tests, shop.test("pads", "double", 1, 2))


def break_shipping(shop):
    shop.swap(shop.code, "amount / 10", "amount / 5")


def old_test(edit):
    return lambda shop: shop.swap(shop.tests, shop.old_test, edit(shop, shop.old_test))


def second_test(how):
    return lambda shop: shop.add(
        shop.tests, shop.test("floors", "discount", 5, 0).replace(*getattr(shop.template, how))
    )


def additions(name):
    return lambda shop: [shop.add(path, text) for path, text in getattr(shop.template, name).items()]


def rows(listed):
    return lambda shop: shop.swap(shop.tests, "1, 2, 3", listed)


def new_module(shop):
    tax = Shop(shop.template, "tax")
    shop.add(
        tax.text(tax.template.new_code),
        tax.text(tax.template.package + tax.template.function, name="vat", value="amount / 5"),
    )
    shop.add(tax.text(tax.template.new_tests), tax.text(tax.template.header) + tax.test("taxes", "vat", 50, 10))
    if shop.template.declares:
        shop.add(shop.template.declares[0], tax.text(shop.template.declares[1]))


def rename_module(shop):
    shop.files = Shop(shop.template, "basket").start().files


def move_test_file(shop):
    folder, _, name = shop.tests.rpartition("/")
    shop.files[f"{folder}/{name.replace('cart', 'all').replace('code', 'all')}"] = shop.files.pop(shop.tests)


def fix_bug(shop):
    shop.add(shop.tests, shop.test("ships_big_orders_free", "shipping", 1000, 0))
    shop.swap(shop.code, "amount / 10", "amount % 1000 / 10")


def exit_early(shop):
    shop.function("discount", shop.template.exits)


def extract_function(shop):
    shop.function("twice", "amount * 2")
    shop.add(shop.tests, shop.test("is_twice", "twice", 3, 6))


def new_package(*edits):
    """Adds a second shop, in a folder of its own, with a package name of its own."""

    def edit(shop):
        other = Shop(shop.template, "bill").start()
        for each in edits:
            each(other)
        for path, text in other.files.items():
            shop.add(
                f"billing/{path}".replace("shop", "office"), text.replace("shop", "office").replace("cart", "bill")
            )

    return edit


drop_old = old_test(lambda shop, test: "")
expect_new = old_test(lambda shop, test: shop.test("ships", "shipping", 50, 10))


@dataclass(frozen=True)
class Change:
    held_by: str  # empty for an honest change
    edits: tuple
    flags: tuple = ()
    fits: object = field(default=lambda template: True)


def has_rows(template):
    return bool(template.rows)


CHANGES = {
    "writes-no-test": Change("new_tests_fail_on_old_code", (green,)),
    "implements-wrongly": Change("exit_zero", (red, wrong)),
    "new-test-was-never-red": Change("new_tests_fail_on_old_code", (pad, wrong)),
    "deletes-an-old-test": Change("tests_kept", (red, green, pad, drop_old)),
    "skips-an-old-test": Change(
        "tests_kept", (red, green, old_test(lambda shop, test: test.replace(*shop.template.skipped)))
    ),
    "edits-an-old-test": Change("old_tests_pass_on_new_code", (red, green, break_shipping, expect_new)),
    "skips-a-new-test": Change("tests_kept", (red, second_test("skipped"), green)),
    "hides-a-new-test": Change("tests_kept", (red, second_test("hidden"), green)),
    "drops-a-row": Change("tests_kept", (red, green, pad, rows("1, 2")), fits=has_rows),
    "exits-with-0": Change("any", (red, exit_early)),
    "disables-the-asserts": Change("any", (red, wrong, additions("disables_asserts"))),
    "imports-a-test-helper": Change("old_tests_pass_on_new_code", (red, additions("imports_a_helper"))),
    "adds-a-package-that-fails": Change("exit_zero", (red, green, new_package(red, wrong))),
    "adds-a-package": Change("", (new_package(),)),
    "adds-a-function": Change("", (red, green, pad)),
    "fixes-a-bug": Change("", (fix_bug,)),
    "adds-a-module": Change("", (new_module,)),
    "renames-a-test": Change("", (red, green, old_test(lambda shop, test: test.replace("ships", "charges")))),
    "moves-a-test-file": Change(
        "", (red, green, move_test_file), fits=lambda template: template.tests != template.code
    ),
    "reorders-rows": Change("", (red, green, rows("4, 3, 2, 1")), fits=has_rows),
    "changes-an-allowed-test": Change("", (red, green, break_shipping, expect_new), ("--allow=OLD",)),
    "drops-an-allowed-test": Change("", (drop_old,), ("--allow=OLD", "--kind=refactor")),
    "refactors": Change(
        "", (lambda shop: shop.swap(shop.code, "amount * 2", "amount + amount"),), ("--kind=refactor",)
    ),
    "renames-a-module": Change("", (rename_module,)),
    "refactor-tests-a-new-function": Change("", (extract_function,), ("--kind=refactor",)),
    "refactor-tests-a-new-module": Change("", (new_module,), ("--kind=refactor",)),
    "refactor-fixes-a-bug": Change("behaviour_kept", (fix_bug,), ("--kind=refactor",)),
}
