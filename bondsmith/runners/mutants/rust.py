"""Probes and mutants for Rust.

What they call is in a private module at the end of the file. It has to compile under whatever lints the crate denies:
probes break none, and a mutant allows those that it may break, or is not written if the tree forbids one.
"""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.mutants import ALTERED, RAN, Exemption, Wrong
from bondsmith.facts.results import SEPARATOR
from bondsmith.runners.languages.rust import doctests
from bondsmith.runners.languages.rust.items import item_at, items
from bondsmith.runners.mutants.port import Function, Probes, Source
from bondsmith.runners.mutants.rust_bodies import ALLOW, LINTS, Body, start_of
from bondsmith.runners.mutants.rust_builds import Build, ancestors, targets_of
from bondsmith.runners.mutants.rust_constants import const_of, is_constant, needed_as_const
from bondsmith.runners.script import shim_text
from bondsmith.runners.syntax import Edit, appended, edited, field, normalized, parse, parts, text, walk
from bondsmith.runners.tree import Tree

_STRING_FORMS = re.compile(
    r"(Display|Debug|(Lower|Upper)(Hex|Exp)|Binary|Octal|Pointer) fmt"
    r"|Error description|ToString to_string|Visitor expecting"
)
# Nothing, or the least that is allowed, is a right answer for these. So they only have to be run.
_MAY_DO_NOTHING = ("Hash hash", "Iterator size_hint")
_EMPTY = ("", "( )", "Ok ( ( ) )", "self", "Ok ( self )")
_NOT_IMPLEMENTED = re.compile(r"(\w+ :: )*(unimplemented|todo|unreachable|panic) ! ")
_NO_VALUES = ("use_declaration", "extern_crate_declaration", "function_item", "mod_item")
_HELPERS = ("function_item", "macro_definition")
_TEST_PROGRAM = re.compile(r"(\w+)-[0-9a-f]{16}")


class RustSource(Source):
    suffixes = (".rs",)
    says_when_loaded = False
    blocks = frozenset({"block"})
    operations = frozenset({"binary_expression", "compound_assignment_expr"})
    logging = r"((log|tracing|std) :: )?(trace|debug|info|warn|error|log|event|eprintln|eprint|dbg) ! "

    def helpers(self) -> list[Function]:
        """The functions and macros that only tests compile."""
        found = (each for each in items(self.source) if each.node.type in _HELPERS and not each.is_test)
        own = (each for each in found if self._build.is_for_tests or each.is_for_tests or each.is_in_tests)
        return [Function(SEPARATOR.join(each.path), each.node, each.body or each.node, False) for each in own]

    def values(self) -> Iterator[Node]:
        for item in () if self._build.is_for_tests else items(self.source):
            holds_functions = any(each.type == "function_item" for each in parts(item.body))
            if not (item.is_for_tests or item.is_in_tests or item.node.type in _NO_VALUES):
                yield from (each for each in item.leading if each.type == "attribute_item")
                yield from () if holds_functions else (item.node,)

    def probed(self, probes: Probes, edits: Sequence[Edit] = ()) -> bytes:
        places = [(word, start_of(each.body)) for word, each in probes.functions if each.takes_probes]
        places += [(word, node.start_byte) for word, node in probes.statements]
        calls: dict[int, str] = defaultdict(str)
        for number, (_, at) in enumerate(places):
            calls[at] += f" {self._shim}::_say({number}); "
        # An edit that begins where a probe goes would hide the probe.
        merged = [(start, end, calls.pop(start, "") + new) for start, end, new in edits]
        return self._rewritten([*merged, *((at, at, call) for at, call in calls.items())], [each[0] for each in places])

    def mutant(self, functions: Sequence[Function], wrong: Wrong) -> bytes | None:
        if not (edits := [edit for each in functions for edit in self._made_wrong(each, wrong) or ()]):
            return None
        if wrong is Wrong.CRASH:
            return self._rewritten(edits, [RAN])
        settings = f"const _IS_CONSTANT: bool = {json.dumps(wrong is Wrong.CONSTANT)};\n"
        return self._rewritten(edits, [RAN, ALTERED], settings + shim_text("mutants_rust_results.rs"))

    @classmethod
    def test_files(cls, detail: str, cwd: str, tree: Tree) -> Iterable[str] | None:
        """A detail is the name of the program, and that of the thread."""
        program, _, test = detail.partition(" ")
        targets = targets_of(tree)
        if program == "rust_out":
            places = (place for each in targets.all if each.kind == "lib" for place in targets.places_in(each))
            return {each.file for each in places if doctests.examples(tree.source(each.file))} or None
        if not (found := _TEST_PROGRAM.fullmatch(program)):
            return None
        named = (each for each in targets.all if each.name.replace("-", "_") == found[1])
        path, files = tuple(test.split("::")), [place for each in named for place in targets.places_in(each)]
        around = [each for each in files if path[: len(each.module)] == each.module and path[len(each.module) :]]
        depth = max((len(each.module) for each in around), default=0)
        own = {each.file for each in around if len(each.module) == depth and path[-1] in tree.text(each.file)}
        return own if own and test not in ("", "main") else {each.file for each in files} or None

    def statements(self, function: Function) -> Iterator[Node]:
        if not function.takes_probes or function.node.has_error:
            return
        for each in super().statements(function):
            around = [node for node in ancestors(each) if node.start_byte >= function.body.start_byte]
            if not any(is_constant(node) or node.type.endswith("_item") for node in around):
                yield each

    def _parse(self) -> Node:
        return parse("rust", self.source)

    def _runs(self, statement: Node) -> bool:
        """One with an attribute may not be compiled, or may be allowed to be unreachable."""
        is_declaration = statement.type.endswith(("_item", "macro_definition", "use_declaration", "crate_declaration"))
        return not (is_declaration or statement.type in ("empty_statement", "label") or item_at(statement).attributes)

    def _functions(self) -> Iterator[Function]:
        found: dict[int, Function] = {}
        counts: Counter[str] = Counter()
        for node in () if self._build.is_for_tests else walk(self.root, _may_hold_code):
            if node.type == "function_item" and _may_hold_code(node) and (body := node.child_by_field_name("body")):
                name = SEPARATOR.join(filter(None, map(_name, [*reversed(list(ancestors(node))), node])))
                counts[name] += 1
                found[node.id] = Function(
                    name if counts[name] == 1 else f"{name} ({counts[name]})",
                    node,
                    body,
                    Body(node, body, self._build, self._shim).has_result,
                    next((found[each.id] for each in ancestors(node) if each.id in found), None),
                    self._exemption(node, body),
                    takes_probes=not (self._build.is_in_a_build_script or node in self._stay_const or _is_naked(node)),
                )
                yield found[node.id]

    def _exemption(self, node: Node, body: Node) -> Exemption | None:
        statements = parts(body)
        is_default = next((each.type for each in ancestors(node) if each.type.endswith("_item")), "") == "trait_item"
        only_panics = len(statements) == 1 and _NOT_IMPLEMENTED.match(normalized(body)[2:])
        if normalized(*statements) in _EMPTY or (is_default and only_panics):
            return "abstract"
        if _STRING_FORMS.fullmatch(_trait_method(node)):
            return "string_form"
        if self._block_only_logs(body):
            return "logging"
        return "optional" if self._build.is_optional(node) else None

    def _block_only_logs(self, node: Node) -> bool:
        if node.type == "if_expression":
            return all(self._block_only_logs(each) for each in parts(node)[1:])
        if node.type in ("block", "else_clause", "expression_statement"):
            return all(self.only_logs(each) or self._block_only_logs(each) for each in parts(node))
        return False

    def _made_wrong(self, function: Function, wrong: Wrong) -> list[Edit] | None:
        if not function.takes_probes:
            return None
        if wrong is Wrong.CRASH:
            return [(start := start_of(function.body), start, f" {self._shim}::_crash(); ")]
        method = _trait_method(function.node)
        frees_memory = method == "Drop drop" and "unsafe" in function.words.split()
        # What is wrong in a macro's crate keeps its tests from compiling, and that counts as no failure of theirs.
        if self._build.is_in_a_macro_crate or function.node.has_error or method in _MAY_DO_NOTHING or frees_memory:
            return None
        can_allow = not any(map(self._build.forbids, LINTS))
        return Body(function.node, function.body, self._build, self._shim).edits(wrong) if can_allow else None

    def _rewritten(self, edits: Sequence[Edit], words: Sequence[str], more: str = "") -> bytes:
        dropped = (const_of(each) for each in self._const_functions if each not in self._stay_const)
        edits = [*edits, *self._imports(edits), *((*each.byte_range, "") for each in dropped if each)]
        listed = f"const _WORDS: &[&str] = &{json.dumps(list(words), ensure_ascii=False)};"
        module = f"{ALLOW if more else ''} mod {self._shim} {{\n{listed}\n{shim_text('mutants_rust.rs')}{more}}}\n"
        return appended(edited(self.source, edits), module)

    def _imports(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        """Gives the added module's name to each inner module that has an edit. A lint may object to a longer path."""
        allow = "" if self._build.forbids("unused_imports") else "#[allow(unused_imports)]"  # a `cfg` may hide the edit
        nodes = (self.root.descendant_for_byte_range(start, start) for start, _, _ in edits)
        around = ([each for each in ancestors(node) if each.type == "mod_item"] for node in nodes if node)
        for end, depth in {modules[0].end_byte - 1: len(modules) for modules in around if modules}.items():
            yield end, end, f" {allow} use {'super::' * depth}{self._shim}; "

    @cached_property
    def _shim(self) -> str:
        """The added module. Each file has its own name for it, since `include!` can put two files into one module."""
        return f"_bondsmith_{hashlib.sha256(self.path.encode(errors='replace')).hexdigest()[:6]}"

    @cached_property
    def _build(self) -> Build:
        return Build(self.path, self.tree)

    @cached_property
    def _const_functions(self) -> list[Node]:
        return [each for each in walk(self.root) if each.type == "function_item" and const_of(each)]

    @cached_property
    def _stay_const(self) -> list[Node]:
        return needed_as_const(self._const_functions, self.path, self.tree)


def _may_hold_code(node: Node) -> bool:
    if node.type in ("source_file", "declaration_list"):
        return not any(normalized(each) == "# ! [ cfg ( test ) ]" for each in node.children if "inner_at" in each.type)
    return node.type != "token_tree" and not (node.type.endswith("_item") and item_at(node).is_for_tests)


def _name(node: Node) -> str:
    """What a node adds to the names of the functions in it."""
    if node.type != "impl_item":
        return field(node, "name") if node.type in ("function_item", "mod_item", "trait_item") else ""
    kind, trait = (re.sub(r"'\w+\s*,?|\s+", "", field(node, each)).replace("<>", "") for each in ("type", "trait"))
    kind = kind if trait and not node.child_by_field_name("type_parameters") else kind.partition("<")[0]
    trait = re.sub(r"\w*::", "", trait)
    return f"<{kind} as {trait}>" if trait else kind


def _trait_method(function: Node) -> str:
    """`Display fmt`, for a function in an `impl fmt::Display`."""
    holder = function.parent.parent if function.parent else None
    trait = field(holder, "trait") if holder else ""
    return f"{trait.partition('<')[0].rpartition('::')[2].strip()} {field(function, 'name')}"


def _is_naked(function: Node) -> bool:
    return "naked_asm" in text(function) and any("naked" in each for each in item_at(function).attributes)


SOURCE = RustSource
