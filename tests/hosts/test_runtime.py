import ast
import subprocess
import sys

from bondsmith.hosts.remote.link import shipped_sources
from tests.support.repos import write


def test_what_a_host_is_sent_needs_only_the_standard_library_and_parses_as_python_3_9(tmp_path):
    sources = shipped_sources()[0]
    for name, source in sources.items():
        ast.parse(source, name, feature_version=(3, 9))
    write(tmp_path, sources)
    modules = ", ".join(name.removesuffix(".py").replace("/", ".") for name in sources)
    code = f"import sys; sys.path.append(sys.argv[1]); import {modules}"
    imported = subprocess.run([sys.executable, "-ISc", code, tmp_path], capture_output=True, text=True)
    assert (imported.returncode, imported.stderr) == (0, "")


def test_what_a_host_is_sent_evaluates_no_union_of_types():
    """Python 3.9 parses `str | Path`, and then fails on it unless annotations are postponed."""
    for name, source in shipped_sources()[0].items():
        nodes = list(ast.walk(ast.parse(source)))
        annotations = [each for node in nodes for key in ("annotation", "returns") if (each := getattr(node, key, 0))]
        if any(isinstance(node, ast.BitOr) for annotation in annotations for node in ast.walk(annotation)):
            assert "from __future__ import annotations" in source, name
