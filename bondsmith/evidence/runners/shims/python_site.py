"""Runs as `sitecustomize` in each Python of a Gate, so that the tree under test is the one that gets imported.

An editable install points at the user's own checkout, which would otherwise answer for every tree.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
CHECKOUT, ORIGIN = os.environ.get("BONDSMITH_CHECKOUT"), os.environ.get("BONDSMITH_ORIGIN")


def is_under(path, folder):
    return (os.path.realpath(path) + os.sep).startswith(os.path.realpath(folder) + os.sep)


def own(path):
    """The checkout's counterpart of a path in the user's working tree."""
    installed = "site-packages" in path or is_under(path, sys.prefix) or is_under(path, sys.base_prefix + "/lib")
    if installed or not is_under(path, ORIGIN) or is_under(path, CHECKOUT) or is_under(path, HERE):
        return path
    return os.path.normpath(os.path.join(CHECKOUT, os.path.relpath(os.path.realpath(path), os.path.realpath(ORIGIN))))


def repoint_editable_installs():
    sys.path[:] = [own(path) if os.path.isabs(path) else path for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            for package, path in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = own(path)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(own, paths)
        elif name == "editables.redirector":  # hatchling and pdm
            found = module.RedirectingFinder._redirections
            found.update({package: own(path) for package, path in found.items()})


def put_sources_before_installed_copies():
    project = os.path.join(CHECKOUT, os.environ.get("BONDSMITH_PROJECT", "."))
    first = next((index for index, path in enumerate(sys.path) if path.endswith("-packages")), len(sys.path))
    folders = [os.path.normpath(os.path.join(project, name)) for name in ("src", ".")]
    sys.path[first:first] = [path for path in folders if os.path.isdir(path) and not is_package(path)]


def is_package(folder):
    return os.path.exists(os.path.join(folder, "__init__.py"))


def run_the_hidden_sitecustomize():
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    others = [path for path in sys.path if not is_under(path, HERE)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


if CHECKOUT:
    if ORIGIN:
        repoint_editable_installs()
    run_the_hidden_sitecustomize()
    put_sources_before_installed_copies()
    if os.environ.get("BONDSMITH_UNITTEST"):
        __import__("bondsmith_unittest")
