"""Reads the prompts that a Flow names, with those that they include, and finds their mistakes."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bondsmith.errors import BadInput, nearest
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
        from bondsmith.flow.prompt_checks import check_prompt  # Jinja is slow to import, and `check` has no prompt

        try:
            self.read[key] = read_text(path)
        except BadInput as error:
            self.mistakes.append(Place(path).mistake(error.what, error.fix))
            return
        mistakes, included = check_prompt(self.read[key], path)
        self.mistakes += mistakes
        for name in included:
            self.add(name, Place(path), folder)
