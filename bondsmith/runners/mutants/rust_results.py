"""Writes the Rust code that alters a result of some type, and the stand-in for one.

Rust has no reflection, so the code follows the declared type. What is not a container of std, or a struct or enum of
the crate, is left to the shim, which alters the types that it knows and no others.
"""

from dataclasses import dataclass

from bondsmith.runners.mutants.rust_modules import Module
from bondsmith.runners.mutants.rust_types import Field, Type, Variant, variants

MAX_DEPTH = 4  # of structs and enums
MAX_PARTS = 400  # of one result. More would be slow to compile.
_NUMBERS = {f"{sign}{size}" for sign in "iu" for size in (8, 16, 32, 64, 128, "size")}
_LITERALS = dict.fromkeys(_NUMBERS, "7") | {"f32": "7.0", "f64": "7.0", "bool": "true", "char": "'x'"}
_TEXTS = ("String", "PathBuf", "OsString")
_LISTS, _MAPS = ("Vec", "VecDeque"), ("HashMap", "BTreeMap")
_WRAPPERS = {"Box": "Box", "Rc": "rc::Rc", "Arc": "sync::Arc", "Cell": "cell::Cell", "RefCell": "cell::RefCell"}
_WRAPPERS |= {"Mutex": "sync::Mutex", "RwLock": "sync::RwLock"}
_OWNED = {"str": "String", "Path": "PathBuf", "OsStr": "OsString", "slice": "Vec"}


@dataclass(frozen=True)
class StandIn:
    code: str
    is_empty: bool = False  # and so may well be the true result


class Results:
    """Writes code for one function. In it, `_v` is a `&mut` of the value at hand."""

    def __init__(self, module: Module, shim: str, *, is_constant: bool = False, fills: bool = True) -> None:
        """`fills` says whether what is empty or absent may gain something."""
        self._module, self._shim, self._is_constant, self._fills = module, shim, is_constant, fills
        self._parts = 0

    def altered(self, kind: Type, depth: int = 0) -> str:
        """Statements that make `*_v` wrong."""
        shim, self._parts = self._shim, self._parts + 1
        if self._parts > MAX_PARTS:
            return ""
        match kind.name:
            case "tuple":
                return "".join(self._at(f"&mut _v.{at}", each, depth) for at, each in enumerate(kind.arguments))
            case "Option":
                return self._if(f"{shim}::Some(_v) = _v.as_mut()", kind[0], depth) + self._made_present(kind, depth)
            case "Result":
                return self._if(f"{shim}::Ok(_v) = _v.as_mut()", kind[0], depth)
            case "array":
                return self._each("iter_mut", kind[0], depth)
            case "Vec" | "VecDeque":
                return self._each("iter_mut", kind[0], depth) + self._resized(kind, depth)
            case "HashMap" | "BTreeMap":
                return self._each("values_mut", kind[1], depth) + self._filled(kind, depth)
            case "HashSet" | "BTreeSet":
                return self._plain() + self._filled(kind, depth)
            case "&" | "&mut" if kind[0].name == "slice":
                return self._copied_list(kind[0][0], depth)
            case "&" | "&mut" if kind[0].name not in _OWNED:
                return self._copied(kind[0], depth)
            case "Cow" if kind[0].name in _OWNED:
                return self._at("_v.to_mut()", Type(_OWNED[kind[0].name], kind[0].arguments), depth)
            case "Box" if kind[0].name == "slice":
                return self._each("iter_mut", kind[0][0], depth)
            case "Box" if kind[0].name not in _OWNED:
                return self._at("&mut **_v", kind[0], depth)
            case "Rc" | "Arc" if kind[0].name not in _OWNED:
                return self._if(f"{shim}::Some(_v) = {shim}::{_WRAPPERS[kind.name]}::get_mut(_v)", kind[0], depth)
            case "Cell" | "RefCell":
                return self._at("_v.get_mut()", kind[0], depth)
            case "Mutex" | "RwLock":
                return self._if(f"{shim}::Ok(_v) = _v.get_mut()", kind[0], depth)
            case "struct" if depth < MAX_DEPTH:
                fields = (field for each in variants(kind) for field in each.fields if self._sees(field, kind))
                return "".join(self._at(f"&mut _v.{each.name}", each.type, depth + 1) for each in fields)
            case "enum" if depth < MAX_DEPTH:
                return self._other_variant(kind, depth + 1)
        return self._plain()

    def stand_in(self, kind: Type, depth: int = 0) -> StandIn | None:
        """An expression of the type. None where the source does not show how to make one."""
        shim, self._parts = self._shim, self._parts + 1
        if kind.name in _LITERALS:
            return StandIn(_LITERALS[kind.name])
        match kind.name:
            case _ if self._parts > 2 * MAX_PARTS:
                return None
            case "tuple":
                return self._made("(", [("", each) for each in kind.arguments], ")", depth)
            case "String" | "PathBuf" | "OsString":
                return StandIn(f'{shim}::_from("wrong")')
            case "&" if kind[0].name in ("str", "Path", "OsStr"):
                return StandIn(f'{shim}::_borrowed("wrong")')
            case "Cow" if kind[0].name in ("str", "Path", "OsStr"):
                return StandIn(f'{shim}::borrow::Cow::Borrowed({shim}::_borrowed("wrong"))')
            case "&" | "&mut" if kind[0].name == "slice":
                listed = self.stand_in(Type("Vec", kind[0].arguments), depth)
                return listed and StandIn(f"{kind.name} *{shim}::vec::Vec::leak({listed.code})", listed.is_empty)
            case "&" | "&mut":
                return self._inside(f"{kind.name} *{shim}::_leaked", kind[0], depth)
            case "Option":
                return self._inside(f"{shim}::Some", kind[0], depth) or StandIn(f"{shim}::None", is_empty=True)
            case "Result":
                return self._inside(f"{shim}::Ok", kind[0], depth)
            case "Vec" | "VecDeque" | "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet":
                return self._collection(kind, depth)
            case "PhantomData":
                return StandIn(f"{shim}::marker::PhantomData", is_empty=True)
            case "ExitCode":
                return StandIn(f"{shim}::process::ExitCode::SUCCESS")
            case name if name in _WRAPPERS:
                return self._inside(f"{shim}::{_WRAPPERS[name]}::new", kind[0], depth)
            case "struct" | "enum" if depth < MAX_DEPTH:
                return next(filter(None, (self._built(kind, each, depth + 1) for each in variants(kind))), None)
        return None

    def _plain(self) -> str:
        return f"{self._shim}::_type(&*_v)._alter(_v);"

    def _said(self, how: str) -> str:
        return f'{self._shim}::_altered("{how}");'

    def _at(self, place: str, kind: Type, depth: int) -> str:
        return f"{{ let _v = {place}; {self.altered(kind, depth)} }}"

    def _if(self, pattern: str, kind: Type, depth: int) -> str:
        return f"if let {pattern} {{ {self.altered(kind, depth)} }}"

    def _each(self, method: str, kind: Type, depth: int) -> str:
        return f"for _v in _v.{method}() {{ {self.altered(kind, depth)} }}"

    def _made_present(self, option: Type, depth: int) -> str:
        if not (self._is_constant and self._fills and (value := self.stand_in(option[0], depth))):
            return ""
        return f"if _v.is_none() {{ *_v = {self._shim}::Some({value.code}); {self._said('Some in place of None')} }}"

    def _resized(self, kind: Type, depth: int) -> str:
        """A list of one that cannot have a second is emptied, so that a check of its length notices."""
        if not self._is_constant:
            return self._filled(kind, depth)
        shim, push = self._shim, "push" if kind.name == "Vec" else "push_back"
        otherwise = f"_v.{push}({made.code})" if (made := self.stand_in(kind[0], depth)) else "_v.clear()"
        second = f"match {shim}::_type(&_v[0])._copy(&_v[0]) {{ {shim}::Some(_c) => _v.{push}(*_c), _ => {otherwise} }}"
        resized = f"if _v.len() > 1 {{ _v.truncate(1) }} else {{ {second} }} {self._said('a list of another length')}"
        return f"if !_v.is_empty() {{ {resized} }} else {{ {self._filled(kind, depth)} }}"

    def _filled(self, kind: Type, depth: int) -> str:
        full = self._collection(kind, depth) if self._fills else None
        if not full or full.is_empty:
            return ""
        if self._is_constant and kind.name in _MAPS:
            return f"{self._shim}::_joined(_v, {full.code}); {self._said('a map with another key')}"
        return f"if _v.is_empty() {{ *_v = {full.code}; {self._said('one element in place of none')} }}"

    def _collection(self, kind: Type, depth: int) -> StandIn | None:
        """Only keys that are numbers or text are sure to have what a map or a set asks of them."""
        if len(kind.arguments) != (2 if kind.name in _MAPS else 1):
            return None
        has_plain_keys = kind[0].name in (*_NUMBERS, *_TEXTS, "char") or (kind[0].name, kind[0][0].name) == ("&", "str")
        element = self.stand_in(Type("tuple", kind.arguments) if kind.name in _MAPS else kind[0], depth)
        if element and (kind.name in _LISTS or has_plain_keys):
            return StandIn(f"{self._shim}::_from([{element.code}])")
        return StandIn(f"{self._shim}::default::Default::default()", is_empty=True)

    def _copied(self, kind: Type, depth: int) -> str:
        shim = self._shim
        copy = f"{self._at('&mut *_c', kind, depth)} *_v = {shim}::Box::leak(_c);"
        return f"if let {shim}::Some(mut _c) = {shim}::_type(&**_v)._copy(&**_v) {{ {copy} }}"

    def _copied_list(self, element: Type, depth: int) -> str:
        shim = self._shim
        copy = f"{self._at('&mut _c', Type('Vec', (element,)), depth)} *_v = _c.leak();"
        return f"if let {shim}::Some(mut _c) = {shim}::_copies(&**_v, |_e| {shim}::_type(_e)._copy(_e)) {{ {copy} }}"

    def _other_variant(self, kind: Type, depth: int) -> str:
        """A shifted variant that has fields stays the same variant."""
        if not (kind.own and (path := kind.own.path_from(self._module))):
            return ""
        known, arms = variants(kind), []
        built = {each.name: made for each in known if (made := self._built(kind, each, depth))}
        for index, variant in enumerate(known):
            others = [each.name for each in (*known[index + 1 :], *known[:index]) if each.name in built]
            if others and (self._is_constant or not variant.fields):
                other = others[-1 if self._is_constant else 0]
                change = f"*_v = {built[other].code}; {self._said(f'{other} in place of {variant.name}')}"
                arms.append(f"if let {path}::{variant.name} {{ .. }} = *_v {{ {change} }}")
            elif variant.fields:
                names = "".join(f"{each.name}: ref mut _f{at}, " for at, each in enumerate(variant.fields))
                change = "".join(self._at(f"_f{at}", each.type, depth) for at, each in enumerate(variant.fields))
                arms.append(f"if let {path}::{variant.name} {{ {names}.. }} = *_v {{ {change} }}")
        return " else ".join(arms)

    def _sees(self, field: Field, of: Type) -> bool:
        return bool(of.own and (of.name == "enum" or self._module.sees(field.visibility, of.own.module)))

    def _built(self, kind: Type, variant: Variant, depth: int) -> StandIn | None:
        path = kind.own.path_from(self._module) if kind.own else None
        if not (path and variant.is_whole and all(self._sees(each, kind) for each in variant.fields)):
            return None
        name = f"{path}::{variant.name}" if kind.name == "enum" else path
        made = self._made(f"{name} {{", [(f"{each.name}: ", each.type) for each in variant.fields], "}", depth)
        return made and StandIn(made.code, made.is_empty and kind.name != "enum")

    def _inside(self, function: str, kind: Type, depth: int) -> StandIn | None:
        inner = self.stand_in(kind, depth)
        return inner and StandIn(f"{function}({inner.code})", inner.is_empty)

    def _made(self, opening: str, fields: list[tuple[str, Type]], closing: str, depth: int) -> StandIn | None:
        values = []
        for _, kind in fields:
            if not (value := self.stand_in(kind, depth)):
                return None
            values.append(value)
        listed = "".join(f"{label}{value.code}, " for (label, _), value in zip(fields, values, strict=True))
        return StandIn(opening + listed + closing, all(each.is_empty for each in values))
