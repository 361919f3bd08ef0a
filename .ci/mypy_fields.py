"""A mypy plugin: a method that takes `**fields: FieldsOf[Model]` takes exactly the fields of that model."""

from collections.abc import Callable

from mypy.nodes import ARG_NAMED_OPT, Var
from mypy.plugin import MethodSigContext, Plugin
from mypy.types import CallableType, FunctionLike, Instance, TupleType, TypeVarType, get_proper_type


class FieldsPlugin(Plugin):
    def get_method_signature_hook(self, fullname: str) -> Callable[[MethodSigContext], FunctionLike] | None:
        return _with_fields if fullname.startswith("bondsmith") else None


def _with_fields(context: MethodSigContext) -> CallableType:
    signature = context.default_signature
    marker = get_proper_type(signature.arg_types[-1]) if signature.is_kw_arg else None
    if not (isinstance(marker, Instance) and marker.type.fullname == "bondsmith.base.frozen.FieldsOf"):
        return signature
    model = get_proper_type(marker.args[0])
    model = get_proper_type(model.upper_bound) if isinstance(model, TypeVarType) else model
    model = model.partial_fallback if isinstance(model, TupleType) else model
    assert isinstance(model, Instance)
    fields = {
        name: symbol.type
        for base in reversed(model.type.mro)
        for name, symbol in base.names.items()
        if base.fullname.startswith("bondsmith") and isinstance(symbol.node, Var) and symbol.type
        if not (symbol.node.is_classvar or name.startswith(("_", "model_")))
    }
    return signature.copy_modified(
        arg_types=[*signature.arg_types[:-1], *fields.values()],
        arg_kinds=[*signature.arg_kinds[:-1], *[ARG_NAMED_OPT] * len(fields)],
        arg_names=[*signature.arg_names[:-1], *fields],
    )


def plugin(version: str) -> type[Plugin]:
    return FieldsPlugin
