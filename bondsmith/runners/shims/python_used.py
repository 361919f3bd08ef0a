"""Runs as each Python starts in a repo that uses another, and has it import that one's modules from its tree.

What an installed copy has and the tree lacks is not found. What the library needs and this Python lacks comes from the
library's own virtual environment. A call of `install` is appended, with paths from this file's folder.
"""

import os
import sys
from importlib.machinery import PathFinder

HERE = os.path.dirname(os.path.abspath(__file__))


def listed(folder):
    try:
        return os.listdir(folder)
    except OSError:
        return []


def lines_of(path):
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def whole(*parts):
    return os.path.normpath(os.path.join(HERE, *parts))


class FromTrees:
    bondsmith_used = HERE

    def __init__(self, roots, built):
        self.roots, self.built = roots, built  # by module

    def find_spec(self, name, path=None, target=None):
        if name in self.built:
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, os.path.realpath(self.built[name]))
        if name not in self.roots:
            return None
        spec = PathFinder.find_spec(name, [os.path.join(root, *name.split(".")[:-1]) for root in self.roots[name]])
        if spec is None or not spec.has_location:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


class FromTheirEnvironments:
    def __init__(self, sites):
        self.sites = sites

    def find_spec(self, name, path=None, target=None):
        return None if path else PathFinder.find_spec(name, self.sites)

    def find_distributions(self, context=None):
        """Only by name, or a library's test plug-ins would be loaded too."""
        if not getattr(context, "name", None):
            return ()
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        return MetadataPathFinder.find_distributions(DistributionFinder.Context(name=context.name, path=self.sites))


def installed_modules(name):
    """Yields the modules and packages of each installed copy of a distribution."""
    wanted = name.replace("-", "_")
    for site in (each for each in sys.path if each.endswith("-packages")):
        for entry in listed(site):
            if entry.endswith(".dist-info") and entry.partition("-")[0].lower().replace(".", "_") == wanted:
                files = {line.partition(",")[0] for line in lines_of(os.path.join(site, entry, "RECORD"))}
                for parts in (file[: -len(".py")].split("/") for file in files if file.endswith(".py")):
                    ends = [end for end in range(1, len(parts)) if "/".join([*parts[:end], "__init__.py"]) in files]
                    if "editable" not in parts[0]:
                        yield ".".join(parts[: min(ends, default=len(parts))])


def sites_of(project):
    version = f"python{sys.version_info[0]}.{sys.version_info[1]}"
    for site in (whole(project, venv, "lib", version, "site-packages") for venv in (".venv", "venv")):
        if os.path.isdir(site):
            yield site
            yield from lines_of(os.path.join(site, "bondsmith.from"))


def install(libraries, own):
    if not any(getattr(each, "bondsmith_used", "") == HERE for each in sys.meta_path):
        roots, built, sites = {}, {}, []
        for each in libraries:
            namespaces = {name.rpartition(".")[0] for name in (*each["modules"], *own)}
            names = {*each["modules"], *installed_modules(each["name"])} - {*own, *namespaces}
            roots.update(dict.fromkeys(names, tuple(map(whole, each["roots"]))))
            built.update({name: whole(each["built"], name) for name in listed(whole(each["built"]))})
            sites += [site for project in each["projects"] for site in sites_of(project)]
        sys.meta_path.insert(0, FromTrees(roots, built))
        sys.meta_path.extend([FromTheirEnvironments(sites)] if sites else [])
        if HERE not in sys.path:
            sys.path.insert(next((at for at, each in enumerate(sys.path) if each.endswith("-packages")), 0), HERE)
    if __name__ == "sitecustomize":
        run_the_next_sitecustomize()


def run_the_next_sitecustomize():
    for entry in sys.path[sys.path.index(HERE) + 1 :]:
        file = os.path.join(entry, "sitecustomize.py")
        if entry != HERE and os.path.isfile(file):
            with open(file, "rb") as source:
                exec(compile(source.read(), file, "exec"), {"__name__": "sitecustomize", "__file__": file})
            return
