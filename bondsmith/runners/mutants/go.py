"""Rewrites a Go file.

A mutant names its function's results, and hands pointers to them to a deferred call, which alters them by reflection.
So nothing here needs to know a type. The shims go at the end of the file, and their imports on the `package` line. All
their names end in a digest of the path, since the files of a package share one scope.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from bondsmith.facts.mutants import RAN, Wrong
from bondsmith.runners.languages.go import Modules, import_specs, imported
from bondsmith.runners.languages.go_packages import TEST
from bondsmith.runners.mutants import go_functions
from bondsmith.runners.mutants.go_builds import has_conditions, is_left_out
from bondsmith.runners.mutants.port import Function, Probes, Source
from bondsmith.runners.script import shim_text
from bondsmith.runners.syntax import Edit, appended, edited, field, parse, parts, text, walk
from bondsmith.runners.tree import Tree, folder_of, join, parents

_HITS, _RESULTS = "mutants_go_hits.go", "mutants_go_results.go"
_DEFERRED = {Wrong.SHIFTED: "shifted", Wrong.CONSTANT: "constant", Wrong.STAND_IN: "standIn"}
_GROUPS = ("source_file", "var_declaration", "var_spec_list", "const_declaration", "type_declaration")
_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")


class GoSource(Source):
    suffixes = (".go",)
    blocks = frozenset({"statement_list"})
    operations = frozenset({"binary_expression", "assignment_statement"})
    logging = go_functions.LOGGING

    def values(self) -> Iterable[Node]:
        if self._is_vendored or is_left_out(self.path, self.source):
            return []
        functions = {each.node for each in self.functions}
        specs = (node for node in _top_level(self.root) if node.type in _SPECS)
        return [each for each in specs if functions.isdisjoint(parts(each.child_by_field_name("value")))]

    def probed(self, probes: Probes, edits: Sequence[Edit] = ()) -> bytes:
        places = [(word, each.body.start_byte + 1) for word, each in probes.functions]
        places += [(word, _start(each)) for word, each in probes.statements]
        calls = [(at, at, self._probe(number, word)) for number, (word, at) in enumerate(places)]
        loaded = f"func init() {{ {self._probe(len(places), probes.loaded)}}}" if probes.loaded else ""
        return self._with_shims([*calls, *edits], [_HITS], f"var flags [{len(places) + 1}]uint32", loaded)

    def mutant(self, functions: Sequence[Function], wrong: Wrong) -> bytes | None:
        edits = [edit for each in functions for edit in self._made_wrong(each, wrong)]
        is_constructor = all(re.match(r"[nN]ew(?![a-z])", field(each.node, "name")) for each in functions)
        modules = Modules(self.tree)
        module = modules.package(modules.root(self.path) or ".") or "main"
        declared = f'var flags [1]uint32\nconst module, isConstructor = "{module}", {json.dumps(is_constructor)}'
        constants = f"func {self._own('constants')}() []interface{{}} {{ return []interface{{}}{{%s}} }}"
        return self._with_shims(edits, [_HITS, _RESULTS], declared, constants % ", ".join(self._constants()))

    @classmethod
    def test_files(cls, detail: str, cwd: str, tree: Tree) -> Iterable[str] | None:
        """The detail is the program's name. That of a package's tests is its path's last part, or the last but `v2`."""
        modules, tests = Modules(tree), tree.under(".", (TEST,))
        ending = re.compile(rf"(^|/){re.escape(detail.removesuffix('.test'))}(/v\d+)?$")
        folders = {folder for folder in set(map(folder_of, tests)) if ending.search(modules.package(folder) or "")}
        return [path for path in tests if folder_of(path) in folders] if folders and detail.endswith(".test") else None

    def _parse(self) -> Node:
        return parse("go", self.source)

    def _functions(self) -> Iterable[Function]:
        return () if self._is_vendored else go_functions.functions(self.path, self.tree)

    def _runs(self, statement: Node) -> bool:
        return statement.type not in ("const_declaration", "type_declaration", "empty_statement", "ERROR")

    @cached_property
    def _is_vendored(self) -> bool:
        """Whether it is among the copies of other modules that `go mod vendor` makes."""
        folders = (folder for folder in parents(self.path) if folder.rpartition("/")[2] == "vendor")
        return any(join(each, "modules.txt") in self.tree for each in folders)

    def _own(self, name: str) -> str:
        return f"{name}_{hashlib.sha256(self.path.encode(errors='replace')).hexdigest()[:8]}"

    def _probe(self, number: int, word: str) -> str:
        return f"{self._own('probe')}(&{self._own('flags')}[{number}], {json.dumps(word, ensure_ascii=False)}); "

    def _made_wrong(self, function: Function, wrong: Wrong) -> Iterator[Edit]:
        names, naming = self._named_results(function.node)
        own = [name for at, name in enumerate(names) if go_functions.gives_itself(function.node, at)]
        others = [name for name in names if name not in own]
        pointers = ", ".join(f"&{name}" for name in (names if wrong in (Wrong.SHIFTED, Wrong.CONSTANT) else others))
        itself = go_functions.receiver(function.node)
        if wrong is Wrong.CRASH:
            first = f"{self._own('crash')}(); "
        elif wrong is Wrong.NOTHING:
            first = f"if {self._own('nothing')}({pointers}) {{ {_assigned(own, itself)}return }}; "
        else:
            first = f"defer {self._own(_DEFERRED[wrong])}({pointers}); "
        if wrong is Wrong.STAND_IN and own and function.has_result:
            kept = self._own("kept")
            first += f"{kept} := {itself}; defer func() {{ {_assigned(own, kept)}}}(); "
        yield from naming
        yield (at := function.body.start_byte + 1), at, self._probe(0, RAN) + first

    def _named_results(self, function: Node) -> tuple[list[str], list[Edit]]:
        """The names of a function's results, and the edits that give one to each that has none."""
        names, edits = list[str](), list[Edit]()
        if not (result := function.child_by_field_name("result")):
            return names, edits
        if result.type != "parameter_list":
            name, (start, end) = self._own("result"), result.byte_range
            return [name], [(start, start, f"({name} "), (end, end, ")")]
        for declaration in parts(result):
            for given in parts(declaration)[:-1] or [declaration]:
                name = self._own(f"result{len(names)}")
                if given == declaration:
                    edits.append((given.start_byte, given.start_byte, f"{name} "))
                elif text(given) == "_":
                    edits.append((*given.byte_range, name))
                else:
                    name = text(given)
                names.append(name)
        return names, edits

    def _constants(self) -> Iterator[str]:
        """Yields those with a type, which may be an enum, that every build with this file has."""
        for path in go_functions.package_files(self.path, self.tree):
            source = self.tree.source(path)
            if b"const" not in source or (path != self.path and has_conditions(path, source)):
                continue
            for group in (node for node in parts(parse("go", source)) if node.type == "const_declaration"):
                has_type = False
                for spec in parts(group):
                    has_type = bool(field(spec, "type")) or (has_type and not field(spec, "value"))
                    names = (text(each) for each in spec.children_by_field_name("name") if each.is_named)
                    yield from (name for name in names if has_type and name != "_")

    def _with_shims(self, edits: Sequence[Edit], shims: Sequence[str], declared: str, last: str) -> bytes:
        """`declared` has its names changed as the shims do, and `last` is taken as it is."""
        sources = [shim_text(name).encode() for name in shims]
        packages = {path.rpartition("/")[2]: path for each in sources for path in map(imported, import_specs(each))}
        heads = ("package_clause", "import_declaration")
        code = [text(node) for each in sources for node in parts(parse("go", each)) if node.type not in heads]
        added = self._renamed("\n".join([*code, declared, ""]).encode(), {*packages, "constants"})
        imports = "; ".join(f'{self._own(name)} "{path}"' for name, path in packages.items())
        ends = [node.end_byte for node in parts(self.root) if node.type == "package_clause"]
        rewritten = edited(self.source, [*((at, at, f"; import ({imports})") for at in ends[:1]), *edits])
        return appended(rewritten, f"{added}{last}\n")

    def _renamed(self, code: bytes, others: set[str]) -> str:
        """Makes what some code declares at its top level, and these other names, this file's own."""
        root = parse("go", code)
        declarations = (node for node in _top_level(root) if node.type != "method_declaration")
        names = others | {text(each) for node in declarations for each in node.children_by_field_name("name")}
        uses = (node for node in walk(root) if node.type in ("identifier", "type_identifier", "package_identifier"))
        edits = [(*each.byte_range, self._own(text(each))) for each in uses if text(each) in names]
        return edited(code, edits).decode()


def _top_level(root: Node) -> Iterator[Node]:
    return walk(root, lambda node: node.type in _GROUPS)


def _assigned(names: Iterable[str], value: str) -> str:
    return "".join(f"{name} = {value}; " for name in names)


def _start(statement: Node) -> int:
    """A `goto` passes by what is before its label. But that of a loop or a switch has to stay with it."""
    inner = parts(statement)[-1] if statement.type == "labeled_statement" else statement
    is_plain = not inner.type.endswith(("for_statement", "switch_statement", "select_statement", "label_name"))
    return _start(inner) if is_plain and inner != statement else statement.start_byte


SOURCE = GoSource
