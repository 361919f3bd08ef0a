"""Go: a workspace file outside the tree joins the consumer's modules with the libraries'."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from bondsmith.runners.packages.port import Ecosystem, Package, Requirement, Site, Source, Wiring, folders_with
from bondsmith.runners.tree import Tree, join, relative

MANIFEST = "go.mod"
FIRST_WITH_WORKSPACES = "1.18"


class Go(Ecosystem):
    name = "go"

    def packages(self, tree: Tree) -> Iterable[Package]:
        for folder in folders_with(tree, MANIFEST):
            yield from (Package(self.name, words[0], folder) for words in _stated("module", _text(tree, folder)))

    def requirements(self, tree: Tree) -> Iterable[Requirement]:
        texts = (_text(tree, folder) for folder in folders_with(tree, MANIFEST))
        return [Requirement(self.name, words[0]) for text in texts for words in _stated("require", text)]

    def wiring(self, consumer: Site, sources: Sequence[Source]) -> Wiring:
        """Go still fetches the `go.mod` of each version that is required, unless that very version is replaced."""
        tree, own = consumer.tree, consumer.tree.text("go.work")
        listed = [join(words[0]) for words in _stated("use", own)]
        folders = listed or {each.name: each.folder for each in reversed([*self.packages(tree)])}.values()
        libraries = {each.package.name: each.folder for each in sources}
        # A library may require the consumer in turn.
        libraries |= {each.name: consumer.path(each.folder) for each in self.packages(tree) if each.folder in folders}
        texts = {consumer.path(folder): _text(tree, folder) for folder in folders}
        texts |= {each.folder: _text(each.site.tree, each.package.folder) for each in sources}

        def way_to(folder: str) -> str:
            return json.dumps(relative(folder, consumer.kept), ensure_ascii=False)

        versions = [words[0] for text in (own, *texts.values()) for words in _stated("go", text)]
        lines = [f"go {max([FIRST_WITH_WORKSPACES, *versions], key=_rank)}"]
        lines += [f"use {way_to(folder)}" for folder in sorted(texts)]
        for name, *version in (words[:2] for text in texts.values() for words in _stated("require", text)):
            if name in libraries:
                lines.append(f"replace {name} {''.join(version)} => {way_to(libraries[name])}")
        for *words, target in (words for words in _stated("replace", own) if words[0] not in libraries):
            place = way_to(consumer.path(target)) if target.startswith(".") else target
            lines.append(f"replace {' '.join(words)} {place}")
        file = join(consumer.kept, "go.work")
        return Wiring({file: "".join(f"{line}\n" for line in dict.fromkeys(lines))}, variables={"GOWORK": file})


def _text(tree: Tree, folder: str) -> str:
    return tree.text(join(folder, MANIFEST))


def _stated(directive: str, text: str) -> Iterator[list[str]]:
    """Yields the words of each line of a directive, be it alone or in a block."""
    text = re.sub(r"(?m)(^|\s)//.*", "", text)
    for block, line in re.findall(rf"(?m)^\s*{directive}\b[ \t]*(?:\(([^)]*)\)|(.*))", text):
        yield from filter(None, (each.replace('"', "").split() for each in (block or line).splitlines()))


def _rank(version: str) -> list[int]:
    """1.21 comes before 1.21rc1, and that before 1.21.0."""
    return [int(each) for each in re.findall(r"-?\d+", re.sub(r"[a-z]+", ".-1.", version))]
