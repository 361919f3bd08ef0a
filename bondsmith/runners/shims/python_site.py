"""Runs as `sitecustomize` in each Python of a test Gate."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

HERE = os.path.dirname(os.path.realpath(__file__))


def run_the_hidden_sitecustomize():
    later = sys.path[[os.path.realpath(path) for path in sys.path].index(HERE) :]
    spec = PathFinder.find_spec("sitecustomize", [path for path in later if os.path.realpath(path) != HERE])
    if spec:
        spec.loader.exec_module(module_from_spec(spec))


def put_sources_before_installed_copies(project):
    """So a src layout needs no install, and an installed release cannot answer for the tree."""
    first = next((index for index, path in enumerate(sys.path) if path.endswith("-packages")), len(sys.path))
    folders = [path for path in (os.path.join(project, "src"), project) if os.path.isdir(path)]
    sys.path[first:first] = [path for path in folders if not os.path.exists(os.path.join(path, "__init__.py"))]


run_the_hidden_sitecustomize()
if os.environ.get("BONDSMITH_USED_PYTHON"):  # the command may have taken it off PYTHONPATH
    __import__("runpy").run_path(os.environ["BONDSMITH_USED_PYTHON"])
if os.environ.get("BONDSMITH_PROJECT"):
    put_sources_before_installed_copies(os.environ["BONDSMITH_PROJECT"])
if os.environ.get("BONDSMITH_UNITTEST"):
    __import__("bondsmith_unittest")
