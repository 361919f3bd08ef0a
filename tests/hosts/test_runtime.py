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
