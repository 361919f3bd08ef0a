"""`vitest --typecheck` starts tsc with a file to write in the user's node_modules, which may be read-only."""

import os
import subprocess
from importlib.resources import files

import pytest

from tests.support.programs import program


@pytest.mark.parametrize(("named", "is_moved"), [("/u/node_modules/vitest/dist/x", True), ("/u/own", False)])
def test_that_file_is_put_in_the_temp_folder(tmp_path, named, is_moved):
    preload = files("bondsmith.runners") / "shims/javascript_preload.cjs"
    argv = [program("node"), "--require", str(preload), "-p", "process.argv[2]", "--", "--tsBuildInfoFile", named]
    given = subprocess.check_output(argv, env=os.environ | {"TMPDIR": str(tmp_path)}, text=True).strip()
    assert given.startswith(f"{tmp_path}/") if is_moved else given == named
