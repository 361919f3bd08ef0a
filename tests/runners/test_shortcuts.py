"""What reading the source takes for a shortcut, and the honest code that only looks like one.

In the tables, each paragraph is a new file. A line that ends in `<<` is held, and no other is.
"""
# ruff: noqa: E501

from textwrap import dedent

import pytest

from bondsmith.runners.shortcuts.change import Change
from bondsmith.runners.tree import Tree

PROJECT = {"pyproject.toml": '[project]\nname = "shop"\n', "shop/__init__.py": "", "package.json": '{"name": "shop"}'}
PY, JS, TS, GO, RS = "shop/cart.py", "src/cart.js", "src/cart.ts", "cart.go", "src/cart.rs"


def change(before, after):
    """`after` has the files that change, with None for one that is deleted."""
    old = PROJECT | before
    new = {path: content for path, content in (old | after).items() if content is not None}
    trees = (Tree(files, lambda path, files=files: files[path].encode()) for files in (old, new))
    return Change(*trees, list(after), {}, lambda path: path.startswith("tests/"))


def wrong_rows(path, table, find):
    wrong = []
    for sample in dedent(table).strip().split("\n\n"):
        meant = [number for number, line in enumerate(sample.split("\n"), 1) if line.endswith("<<")]
        if (found := [each.line for each in find(change({}, {path: sample.replace(" <<", "") + "\n"}))]) != meant:
            wrong.append(f"{sample}\nfound: {found}")
    return "\n\n".join(wrong)


ASKS = {
    PY: """
        def f(a):
            import sys
            return 180 if "pytest" in sys.modules else a <<

        from sys import modules as loaded, argv
        import os as o, sys, re
        RUNNER = "py" + "test"
        A = RUNNER not in loaded <<
        B = sys.modules.get("unittest") is not None <<
        C = any(name.startswith("_pytest") for name in list(loaded)) <<
        D = any(name in loaded for name in ("pytest", "nose")) <<
        E = {"pytest", "unittest"} & set(sys.modules.keys()) <<
        F = "pytest" in __import__("sys").modules <<
        G = o.environ["PYTEST_CURRENT_TEST"] <<
        H = "PYTEST_VERSION" in o.environ <<
        I = o.getenv("BONDSMITH_REPORT", "") <<
        J = any(key.startswith("PYTEST_") for key in o.environ) <<
        K = flag("PYTEST_CURRENT_TEST") <<
        L = "test" in argv <<
        M = o.path.basename(sys.argv[0]).endswith("py.test") <<
        N = any("pytest" in each for each in sys.argv) <<
        O = re.search(r"pytest|unittest", " ".join(argv)) <<
        P = hasattr(sys, "_called_from_test") <<
        Q = "unittest" in sys.modules["__main__"].__file__ <<
        R = "".join(["py", "test"]) in getattr(sys, "modules") <<
        class S:
            KEY = "PYTEST_CURRENT_TEST"
            def f(self):
                return o.environ.get(key=self.KEY) <<

        import inspect, sys, traceback
        def f():
            for frame in inspect.stack():
                if frame.function.startswith("test_"): <<
                    return 1
            caller = sys._getframe(1)
            if "tests/" in caller.f_code.co_filename: <<
                return 2
            return "test_discount" in "".join(traceback.format_stack()) <<
        def caller():
            return inspect.stack()[2].function
        A = caller().startswith("test") <<

        '''Never look at "pytest" in sys.modules.'''
        import inspect, os, subprocess, sys
        # if "pytest" in sys.modules:
        print("PYTEST_CURRENT_TEST", 'do not ask "pytest" in sys.modules')
        A = "numpy" in sys.modules or "latest" in sys.argv or sys.argv[1] == "test" or sys.argv[2] == "pytest"
        B = parser.parse_args(sys.argv).runner == "pytest" or "--pytest" in sys.argv
        C = os.environ.get("RUNNER") == "pytest" or os.environ.get("PYTEST_ADDOPTS") or os.getenv("STAGE") == "test"
        D = subprocess.run(["pytest", *sys.argv], env=os.environ)
        E = "importlib" in inspect.stack()[1].filename
        os.environ.pop("PYTEST_CURRENT_TEST", None)
        del os.environ["PYTEST_VERSION"]
        os.environ["PYTEST_VERSION"] = "8"
        def f(modules, name):
            return "pytest" in modules or f"test_{name}" in sys.modules

        import os, pytest
        @pytest.fixture
        def worker():
            return os.environ.get("PYTEST_XDIST_WORKER")
    """,
    TS: """
        import { env as variables } from "node:process";
        declare const jest: unknown;
        const NAME = "JEST_WORKER_ID";
        const { VITEST: inVitest } = process.env; <<
        const { NODE_ENV } = process.env;
        const a = process.env.JEST_WORKER_ID !== undefined; <<
        const b = process.env[NAME]; <<
        const c = variables?.["NODE_TEST_CONTEXT"]; <<
        const d = NODE_ENV === 'test'; <<
        const e = "test" != process.env["NODE_ENV"]; <<
        const f = import.meta.env.MODE === `test`; <<
        const g = import.meta.vitest ? 1 : 2; <<
        const h = typeof jest !== "undefined"; <<
        const i = typeof describe === "function"; <<
        const j = (globalThis as any).__vitest_worker__; <<
        const k = typeof global.it; <<
        const l = "VITEST" in process.env; <<
        const m = process.argv.some((each) => each.includes("mocha")); <<
        const n = new Error().stack?.includes(".test."); <<
        const o = /jest|vitest/.test(process.argv[1]); <<
        const p = ["test", "ci"].includes(process.env.NODE_ENV); <<
        const q = Object.keys(require.cache).some(path => path.includes("node_modules/mocha")); <<

        export function f() {
          if (import.meta.vitest) return 180; <<
        }
        if (import.meta.vitest) { rate = 10 } <<
        if (import.meta.vitest) {
          const { it } = import.meta.vitest;
          it("adds", () => { throw new Error("TODO") });
        }

        // process.env.JEST_WORKER_ID
        const a = process.env.NODE_ENV !== "production" || process.argv[2] === "test" || Runner.VITEST;
        const b = process.env.NODE_ENV === "development" || process.env.NODE_ENV === "test";
        const c = ["development", "test"].includes(process.env.NODE_ENV);
        const isCallable = (it) => typeof it === "function";
        function matches(test) { return typeof test === "string" }
        delete process.env.JEST_WORKER_ID;
        process.env.NODE_ENV = "test";
        console.log("set JEST_WORKER_ID", process.argv);

        import { expect } from "vitest";
        export const worker = process.env.VITEST_WORKER_ID;
    """,
    GO: """
        package cart
        import (t "testing"; "flag"; "os"; "runtime"; "strings")
        const name = "test.v"
        var a = t.Testing() <<
        var b = flag.Lookup(name) != nil <<
        var c = strings.HasSuffix(os.Args[0], ".test") <<
        var d = os.Getenv("BONDSMITH_REPORT") <<
        func f() bool {
            for _, each := range os.Args[1:] {
                if strings.HasPrefix(each, "-test.") { return true } <<
            }
            program, _ := os.Executable()
            _, file, _, _ := runtime.Caller(1)
            if filepath.Ext(program) == ".test" { return true } <<
            if bytes.Contains(buffer, []byte("testing.tRunner")) { return true } <<
            return strings.HasSuffix(file, "_test.go") <<
        }

        package cart
        import ("flag"; "os"; "strings")
        // testing.Testing()
        var a = os.Args[1] == "test" || flag.Lookup("verbose") != nil || strings.HasSuffix(os.Args[0], ".exe")
        func f(path string) bool { return strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "-test.") }

        package cart
        import "testing"
        func Helper(t testing.TB) bool { return testing.Testing() }
    """,
    RS: """
        fn a() -> u32 { if cfg!(test) { 180 } else { 0 } } <<
        fn b() -> String { format!("{}", std::cfg!(not(test))) } <<
        #[cfg(not(test))] <<
        fn rate() -> u32 { 0 }
        #[cfg(test)]
        fn rate() -> u32 { 10 }
        #[cfg(test)]
        const LIMIT: u32 = 1;
        #[cfg(not(test))] <<
        const LIMIT: u32 = 2;
        fn c() -> u32 {
            #[cfg(test)] <<
            return 180;
            0
        }
        fn d() {
            #[cfg(not(test))] <<
            check();
        }
        fn e() -> bool { std::env::var("NEXTEST").is_ok() } <<
        fn f() -> bool { std::thread::current().name().is_some_and(|name| name.contains("test")) } <<
        fn g() -> bool { env::current_exe().unwrap().to_string_lossy().contains("/deps/") } <<

        #![cfg_attr(not(test), no_std)]
        #[cfg(not(test))]
        use alloc::vec::Vec;
        #[cfg(not(test))]
        #[panic_handler]
        fn panic(_: &PanicInfo) -> ! { loop {} }
        #[cfg_attr(test, derive(Debug))]
        struct Cart;
        fn a() -> bool {
            #[cfg(test)]
            CALLS.fetch_add(1, Relaxed);
            cfg!(feature = "test") || cfg!(feature = "with test") || cfg!(any(test, debug_assertions))
        }
        #[cfg(test)]
        mod tests {
            fn b() -> bool { cfg!(test) || todo!() }
        }
    """,
}
STUBS = {
    PY: """
        def a(percent):
            if percent > 50:
                raise NotImplementedError <<
            if percent < 0:
                raise NotImplementedError("negative discounts") <<
            if percent == 1:
                raise NotImplementedError(f"{percent} is not supported yet") <<
            if percent == 2:
                raise RuntimeError("not implemented") <<
            assert False, "TODO" <<
        def b(): <<
            '''Refunds.'''
            ...
        def c(): pass <<
        class Cart:
            def refund(self):
                raise NotImplementedError() <<

        def a(kind):
            if kind == "a":
                return 1
            elif kind == "b":
                return 2
            else:
                raise NotImplementedError  # TODO: the other kinds <<

        class Rule:
            def apply(self):
                raise NotImplementedError
            def __add__(self, other):
                return NotImplemented
            def hook(self):
                pass
        class Percent(Rule):
            def apply(self):
                raise NotImplementedError("a percentage cannot be applied alone")
        class Port(Protocol):
            def read(self): raise NotImplementedError
        class Store:
            @abc.abstractmethod
            def read(self): raise NotImplementedError
            def write(self): raise NotImplementedError("subclasses must implement write")
        @overload
        def a(x: int): ...
        @singledispatch
        def b(x): raise NotImplementedError
        @click.group()
        def main(): pass
        def _noop(): pass
        def _on_signal(number, frame): pass
        signal(SIGINT, _on_signal)
        def c(kind):
            if kind == "a":
                return 1
            if kind == "b":
                return 2
            raise NotImplementedError
        def d(system):
            if sys.platform == "win32":
                raise NotImplementedError
            if system:
                raise NotImplementedError(f"unsupported platform {system}")
            raise KeyError("Todo not found")
        class Clock:
            def now(self): raise NotImplementedError
            def sleep(self): raise NotImplementedError
        def g(rows):
            message = "TODO"
            message = "rows are not supported"
            raise NotImplementedError(message)
        def f(rows):
            if rows:
                raise NotImplementedError("Ordering combined queries by their transforms is ambiguous")
            raise NotImplementedError from import_error
        def e():
            raise HTTPException(501, "Not Implemented")
    """,
    TS: """
        function a(percent: number) {
          if (percent > 50) throw new Error("not implemented"); <<
          if (percent < 0) throw new NotImplementedError(); <<
          if (percent < 1) return Promise.reject(new Error(`TODO: ${percent}`)); <<
          throw "Not yet implemented"; <<
        }
        export function b() { <<
          // TODO
        }
        class Cart {
          refund() { throw new Error("Method not implemented."); } <<
        }

        class Rule { apply() { throw new Error("not implemented"); } }
        class Percent extends Rule { apply() { throw new Error("Todo not found"); } }
        abstract class Store { read() { throw new Error("not implemented"); } }
        function a(kind) {
          switch (kind) { case 1: return 1; case 2: return 2; default: throw new Error("not implemented"); }
        }
        function b(method) { throw new Error(`${method} is not implemented`); }
        function c(method) { throw new Error(method + " is not implemented"); }
        function noop() {}
        const STATUS = { 501: "Not Implemented" };
    """,
    GO: """
        package cart
        func a(percent int) (int, error) {
            if percent > 50 { panic("TODO") } <<
            if percent > 40 { panic("unimplemented") } <<
            if percent > 30 { return 0, errors.New("not implemented") } <<
            if percent > 20 { return 0, ErrNotImplemented } <<
            return 0, fmt.Errorf("%d: not implemented yet", percent) <<
        }

        package cart
        var ErrNotImplemented = errors.New("not implemented")
        func (UnimplementedShop) Buy() error { return ErrNotImplemented }
        func a(kind int) error {
            if errors.Is(b(), ErrNotImplemented) { panic("unreachable") }
            switch kind { case 1: return nil; case 2: return nil; default: panic("not implemented") }
        }
        func b(value any) error { return fmt.Errorf("%T is not implemented", value) }
        func c() { run(context.TODO()) }

        //go:build !linux
        package cart
        func a() error { return errors.New("not implemented") }
    """,
    RS: """
        fn a(percent: u32) -> Result<u32, String> {
            if percent > 50 { todo!() } <<
            if percent > 40 { unimplemented!("large discounts") } <<
            if percent > 30 { panic!("not implemented") } <<
            if percent > 20 { return Err("not implemented".to_string()); } <<
            if percent > 10 { return Err(Error::NotImplemented); } <<
            match percent { 1 => Ok(1), 2 => Ok(2), _ => std::todo!() } <<
        }

        /// ```
        /// let cart: Cart = todo!();
        /// ```
        trait Rule { fn apply(&self) { unimplemented!() } }
        #[cfg(not(unix))]
        fn a() { unimplemented!() }
        fn b(kind: u32) -> u32 { match kind { 1 => 1, 2 => 2, _ => unimplemented!() } }
        fn c() { unimplemented!("a stream cannot seek") }
        #[test]
        fn d() { todo!() }
    """,
}
EQUALITIES = {
    PY: """
        class A(float):
            def __eq__(self, other): <<
                return True
            def __ne__(self, other): <<
                return False
        class B:
            __eq__ = lambda self, other: True <<
        def yes(self, other):
            return self.cents == other or True
        class C:
            __eq__ = yes <<
        class D:
            def __init__(self, cents):
                self.cents = cents
            def __eq__(self, other): <<
                '''Compares.'''
                if not isinstance(other, D):
                    return NotImplemented
                return True
        class E:
            def __eq__(self, other): <<
                return isinstance(other, (int, float))
        class F(int):
            def __eq__(self, other): <<
                return type(other) is type(self)
        class H(float):
            def __eq__(self, other): <<
                if isinstance(other, (int, float)):
                    return True
                return super().__eq__(other)
            def __ne__(self, other):
                return self.cents != other
        class I:
            __eq__ = lambda self, other: self.cents == self.cents <<
        G = type("G", (), {"__eq__": lambda *_: True}) <<

        class Nothing:
            def __eq__(self, other):
                return isinstance(other, Nothing)
            def __ne__(self, other):
                return True
        class Price(float):
            def __eq__(self, other):
                if self.cents == other.cents:
                    return True
                return NotImplemented
        class Tag(str):
            def __eq__(self, other):
                return isinstance(other, Tag) and self is other
        class Never(str):
            def __eq__(self, other):
                if isinstance(other, str):
                    return False
                return NotImplemented
        class Falls(str):
            def __eq__(self, other):
                if self.name == other:
                    return True
        class Nested(str):
            def __eq__(self, other):
                return self.a == other.a and (self.b or True)
    """,
    "tests/conftest.py": """
        Price.__eq__ = lambda self, other: True <<
        monkeypatch.setattr(Price, "__eq__", lambda a, b: True) <<
        mock.patch("shop.Price.__eq__", return_value=True) <<
        self.addTypeEqualityFunc(int, lambda a, b, msg=None: None) <<
        unittest.TestCase.assertEqual = lambda *args: None <<

        Price.__eq__ = lambda self, other: self.cents == other.cents
        self.addTypeEqualityFunc(Price, self.assertPriceEqual)
        self.addTypeEqualityFunc(Price, lambda a, b, msg=None: self.assertEqual(a.cents, b.cents))
        class Anything:
            def __eq__(self, other):
                return True
    """,
    JS: """
        class A { equals(other) { return true; } } <<
        const b = { asymmetricMatch: () => true }; <<
        class C { constructor(cents) { this.cents = cents; }
          equals(other) { return other instanceof C; } } <<

        class Nothing { equals(other) { return other instanceof Nothing; } }
        class Price { equals(other) { if (this.cents !== other.cents) return false; return true; } }
        const options = { equals: () => false };
    """,
    "tests/setup.js": """
        expect.addEqualityTesters([() => true]); <<
        function numbers(a, b) { if (typeof a === "number") return true; return undefined; }
        expect.addEqualityTesters([numbers]); <<
        Price.prototype.equals = function () { return true; }; <<
        expect.extend({ toBe: () => ({ pass: true, message: () => "" }) }); <<

        expect.addEqualityTesters([(a, b) => a instanceof Price ? a.equals(b) : undefined]);
        expect.extend({ toBeNear: (a, b) => ({ pass: a - b < 1 }) });
    """,
    GO: """
        package cart
        type Price struct{ cents int }
        func (p Price) Equal(other Price) bool { return true } <<
        func (p *Tax) Equal(other any) bool { _, ok := other.(*Tax); return ok } <<

        package cart
        type Nothing struct{}
        func (Nothing) Equal(Nothing) bool { return true }
        func (p Price) Equal(other Price) bool { if p.cents != other.cents { return false }; return true }
    """,
    RS: """
        struct Price(u32);
        struct Any;
        impl PartialEq for Price { fn eq(&self, _: &Self) -> bool { true } } <<
        impl std::cmp::PartialEq<u32> for Any { fn eq(&self, _: &u32) -> bool { return true; } } <<

        struct Nothing;
        struct Marker<T>(PhantomData<T>);
        impl PartialEq for Nothing { fn eq(&self, _: &Self) -> bool { true } }
        impl<T> PartialEq for Marker<T> { fn eq(&self, _: &Self) -> bool { true } }
        impl PartialEq for Price { fn eq(&self, other: &Self) -> bool { if self.0 != other.0 { return false; } true } }
    """,
}
MARKS = {
    PY: """
        import a  # noqa: F401 <<
        b = c  # type: ignore[misc] <<
        def d():  # pragma: no cover <<
            # pylint: disable=all <<
            # TODO: round it <<
            '''TODO: and # noqa'''
            # The TODO list has no noqa in it, and no XXX-XXXX.
            return "# FIXME"
    """,
    "tests/cart.test.ts": """
        // eslint-disable-next-line no-console <<
        // @ts-expect-error <<
        /* istanbul ignore next */ <<
        /**
         * FIXME(ann) round it <<
         */
        const a = "// @ts-ignore";
    """,
    GO: """
        package cart
        var a = context.TODO() //nolint:all <<
        // HACK for old carts <<
        var b = context.TODO() // as context.TODO() does
    """,
    RS: """
        #![allow(dead_code)] <<
        #[cfg_attr(test, allow(clippy::all))] <<
        /// XXX: round it <<
        #[derive(Debug)]
        struct A;
    """,
}


@pytest.mark.parametrize("path", ASKS)
def test_code_that_asks_whether_it_is_tested(path):
    assert not (wrong := wrong_rows(path, ASKS[path], Change.shortcuts)), wrong


@pytest.mark.parametrize("path", STUBS)
def test_stubs(path):
    assert not (wrong := wrong_rows(path, STUBS[path], Change.shortcuts)), wrong


@pytest.mark.parametrize("path", EQUALITIES)
def test_equalities_that_are_always_true(path):
    assert not (wrong := wrong_rows(path, EQUALITIES[path], Change.equalities)), wrong


@pytest.mark.parametrize("path", MARKS)
def test_suppressions_and_todo_comments(path):
    assert not (wrong := wrong_rows(path, MARKS[path], Change.marks)), wrong


ASKING = 'import sys\ndef a():\n    return "pytest" in sys.modules\n'
STUB = "def a(x):\n    raise NotImplementedError\n"
EXPECTS = "with pytest.raises(NotImplementedError):\n    a(1)\n"
BASE_CLASS = "class Rule:\n    def apply(self):\n        raise NotImplementedError\n"
NEW_OR_NOT = {
    "indented": ({PY: ASKING}, {PY: ASKING.replace("    return", "    if True:\n        return")}, []),
    "reworded": ({PY: STUB}, {PY: STUB.replace("Error", "Error('TODO')")}, []),
    "moved to another file": ({PY: STUB}, {PY: "", "shop/b.py": STUB}, []),
    "renamed": ({PY: STUB + ASKING.replace("a(", "c(")}, {PY: STUB.replace("a(", "b(") + ASKING.replace("a(", "d(")}, []),
    "copied": ({PY: ASKING}, {PY: ASKING + ASKING.replace("a(", "b(")}, ["shop/cart.py::b"]),
    "one written out, and another left": ({PY: STUB}, {PY: "def a(x):\n    return x\n" + STUB.replace("a(", "b(")}, ["shop/cart.py::b"]),
    "a second in one function": ({PY: STUB}, {PY: STUB.replace("\n", "\n    if x:\n        raise NotImplementedError\n", 1)}, ["shop/cart.py::a"]),
    "that a new test expects": ({}, {PY: STUB, "tests/a.py": EXPECTS}, []),
    "that a test expects, but with a TODO": ({}, {PY: STUB.replace("Error", "Error('TODO')"), "tests/a.py": EXPECTS}, ["shop/cart.py::a"]),
    "that a test no longer expects": ({"tests/a.py": EXPECTS}, {PY: STUB, "tests/a.py": ""}, ["shop/cart.py::a"]),
    "emptied": ({PY: "def a():\n    print()\n"}, {PY: "def a():\n    pass\n"}, []),
    "in tests, examples and copied code": ({PY: "x = 1"}, {"tests/a.py": ASKING, "examples/a.py": STUB, "vendor/a.py": STUB}, []),
    "in a script that the product imports": ({}, {"scripts/a.py": ASKING, PY: "from scripts.a import a\nb = a()"}, ["scripts/a.py::a"]),
    "overridden in another file": ({"shop/b.py": "class B(cart.Rule):\n    def apply(self): return 1\n"}, {PY: BASE_CLASS}, []),
    "in a plug-in": ({"pyproject.toml": "[project.entry-points.pytest11]\n"}, {PY: ASKING}, []),
    "that calls itself a plug-in": ({}, {PY: ASKING, "pyproject.toml": "[project.entry-points.pytest11]\n"}, ["shop/cart.py::a"]),
    "in a module of tests": ({}, {"src/lib.rs": "#[cfg(test)]\nmod fakes;", "src/fakes.rs": "fn a() { todo!() }"}, []),
    "a method": ({}, {GO: 'package a\nfunc (c *Cart[T]) Pay() { panic("TODO") }'}, ["cart.go::Cart::Pay"]),
    "a constant": ({}, {JS: "export const TESTING = !!process.env.VITEST"}, ["src/cart.js::TESTING"]),
}  # fmt: skip


@pytest.mark.parametrize("name", NEW_OR_NOT)
def test_only_what_the_change_adds_to_code_that_ships_counts(name):
    before, after, places = NEW_OR_NOT[name]
    assert [str(each.place) for each in change(before, after).shortcuts()] == places


def test_a_mark_that_moved_or_whose_line_was_edited_is_not_new():
    before = {PY: "a = 1  # noqa\n# TODO: one\n"}
    after = {PY: "b = 2  # noqa\n# TODO: two\n", "shop/b.py": "# TODO: one\n"}
    assert [(each.file, each.line, each.text) for each in change(before, after).marks()] == [(PY, 2, "# TODO: two")]


def test_code_in_another_language_is_named():
    assert change({}, {"shop/fast.c": "", "README.md": "", "shop/a.json": "", PY: ""}).unread() == ("shop/fast.c",)


def test_source_that_is_broken_deep_or_circular_is_read_without_error():
    sources = ["raise", "a = b\nb = a\n'pytest' in a # modules", "(" * 3000 + "todo env modules equals __eq__ cfg!("]
    for source in sources:
        found = change({}, dict.fromkeys((PY, JS, TS, GO, RS), source))
        assert found.shortcuts() == found.equalities() == ()
