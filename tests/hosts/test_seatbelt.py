"""Seatbelt itself needs macOS. What can be checked elsewhere is its profile, and that it is not taken on trust."""

import re
from contextlib import closing

from bondsmith.config.access import Access, Policy
from bondsmith.hosts import jobs
from bondsmith.hosts.port import PoolOptions, Process
from bondsmith.hosts.runtime import frames
from bondsmith.hosts.runtime.lease import Lease
from bondsmith.hosts.runtime.sandbox import mechanisms, seatbelt
from bondsmith.hosts.runtime.sandbox.launch import Launch
from tests.support.repos import write
from tests.support.sandboxed import serving


def test_the_profile_denies_by_default_and_its_last_rule_for_each_path_is_the_policys(tmp_path):
    own, home = tmp_path / 'home/a "clone"', tmp_path / "home"
    write(tmp_path, {"run.sh": "", "user/notes": "", "home/keys/seal": "", 'home/a "clone"/file': ""})
    process = Process(("sh", f"{tmp_path}/run.sh"), str(own), inherited={"HOME": f"{tmp_path}/user"}, own=(str(own),))
    with serving(tmp_path) as denied, serving(tmp_path) as allowed:
        policy = Policy(sandbox="seatbelt", network="isolated", access=Access(ports=(allowed.port,)))
        with closing(Launch(Lease(str(home)), jobs.job_for(process, PoolOptions(home, "pool"), policy))) as launch:
            program, _, profile, *command = frames.take(bytearray(launch.request))[0]["argv"]

    def may(operation, path):
        rules = re.findall(rf'^\((allow|deny) [^(]*{operation}[^(]*\(subpath "(.*)"\)\)$', profile, re.MULTILINE)
        matching = [verb for verb, folder in rules if path.is_relative_to(folder.replace('\\"', '"'))]
        return matching[-1:] == ["allow"]

    assert (program, tuple(command)) == (seatbelt.PROGRAM, process.argv) and "(deny default)" in profile
    paths = (own / "file", tmp_path / "run.sh", tmp_path / "user/notes", home / "keys/seal")
    assert [may("file-read", path) for path in paths] == [True, True, False, False]
    assert [may("file-write", path) for path in paths] == [True, False, False, False]
    assert f'(deny network-outbound (remote ip "localhost:{denied.port}"))' in profile
    assert f"localhost:{allowed.port}" not in profile


def test_one_that_does_not_confine_is_not_used(tmp_path, monkeypatch):
    write(tmp_path, {"sandbox-exec": '#!/bin/sh\nshift 2; exec "$@"\n'})
    (tmp_path / "sandbox-exec").chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(tmp_path / "sandbox-exec"))
    mechanism, (problem,) = mechanisms.choose("seatbelt", True)
    assert mechanism == "none" and problem.count("it let a job") == 3
