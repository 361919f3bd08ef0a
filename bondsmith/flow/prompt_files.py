"""Reads the prompts that a Flow names, with those that they include, and finds their mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from jinja2 import TemplateSyntaxError, meta, nodes

from bondsmith.errors import BadInput, nearest
from bondsmith.flow.prompts import FIELDS, VARIABLES, Prompts
from bondsmith.flow.reading import Place
from bondsmith.userfiles import Mistake, read_text


@dataclass
class PromptFiles:
    read: dict[str, str] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)
    _folders: dict[Path, str] = field(default_factory=dict)

    def add(self, name: str, place: Place, folder: Path | None = None) -> str:
        """Reads a prompt of the Flow that `place` is in, and gives its key."""
        folder = folder or place.file.parent
        label = self._folders.setdefault(folder, f"{len(self._folders)}-{folder.name}")
        key, path = f"{label}/{PurePosixPath(name)}", folder / name
        if key in self.read:
            return key
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            self.mistakes.append(place.mistake(f"{name!r} is outside the Flow's folder", "move it into that folder"))
        elif not path.is_file():
            known = [each.name for each in folder.glob("*.[mM][dD]")]
            self.mistakes.append(
                place.mistake(f"there is no prompt {name!r}", nearest(name, known) if known else "write it")
            )
        else:
            self._read(key, path, folder)
        return key

    def _read(self, key: str, path: Path, folder: Path) -> None:
        try:
            text = self.read[key] = read_text(path)
            template = Prompts({}).parse(text)
            self.mistakes += _unknown_names(template, path)
        except BadInput as error:
            self.mistakes.append(Place(path).mistake(error.what, error.fix))
        except (TemplateSyntaxError, RecursionError) as error:
            fix = "mend it, or put {% raw %} and {% endraw %} around text that is no template"
            self.mistakes.append(Place(path, f"line {getattr(error, 'lineno', 1)}").mistake(str(error), fix))
        else:
            if not text.strip():
                self.mistakes.append(Place(path).mistake("is empty", "say in it what the Worker is to do"))
            for included in filter(None, meta.find_referenced_templates(template)):
                self.add(included, Place(path), folder)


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
