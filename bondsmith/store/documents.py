"""A Feature's documents, with those of one Task laid over them."""

from dataclasses import dataclass
from pathlib import Path

from bondsmith.store import atomic
from bondsmith.store.home import FeatureFolder


@dataclass(frozen=True)
class DocumentFolder:
    feature: FeatureFolder
    task: str = ""

    @property
    def own(self) -> Path:
        return self.feature.documents(self.task)

    def paths(self) -> dict[str, Path]:
        folders = [folder for folder in (self.feature.documents(), self.own) if folder.is_dir()]
        files = {path.name: path for folder in folders for path in folder.iterdir() if path.is_file()}
        return {name: files[name] for name in sorted(files) if not name.startswith(".")}

    def write(self, name: str, content: str | bytes) -> None:
        atomic.replace(self.own / name, content, durable=True)

    def remove(self, name: str) -> None:
        (self.own / name).unlink(missing_ok=True)
