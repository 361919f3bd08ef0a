"""Finds the mistakes in one prompt."""

from collections.abc import Iterator
from pathlib import Path

from jinja2 import TemplateSyntaxError, meta, nodes

from bondsmith.errors import nearest
from bondsmith.flow.prompts import FIELDS, VARIABLES, Prompts
from bondsmith.flow.reading import Place
from bondsmith.userfiles import Mistake


def check_prompt(text: str, path: Path) -> tuple[list[Mistake], list[str]]:
    """Its mistakes, and the names of the files that it includes."""
    if not text.strip():
        return [Place(path).mistake("is empty", "say in it what the Worker is to do")], []
    try:
        template = Prompts({}).parse(text)
        return list(_unknown_names(template, path)), list(filter(None, meta.find_referenced_templates(template)))
    except (TemplateSyntaxError, RecursionError) as error:
        fix = "mend it, or put {% raw %} and {% endraw %} around text that is no template"
        return [Place(path, f"line {getattr(error, 'lineno', 1)}").mistake(str(error), fix)], []


def _unknown_names(template: nodes.Template, path: Path) -> Iterator[Mistake]:
    unknown = meta.find_undeclared_variables(template) - set(VARIABLES)
    for name in template.find_all(nodes.Name):
        if name.name in unknown:
            place = Place(path, f"line {name.lineno}")
            yield place.mistake(f"{name.name!r} is not a variable", nearest(name.name, VARIABLES))
    for access in template.find_all(nodes.Getattr):
        owner = access.node.name if isinstance(access.node, nodes.Name) else ""
        if owner in FIELDS and access.attr not in FIELDS[owner]:
            place = Place(path, f"line {access.lineno}")
            yield place.mistake(f"{owner} has no field {access.attr!r}", nearest(access.attr, FIELDS[owner]))
