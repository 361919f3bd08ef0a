"""Tells which account on this machine is at the other end of a loopback connection."""

import subprocess
import sys
from pathlib import Path

_TABLES = ("/proc/net/tcp", "/proc/net/tcp6")


def owner_of(their_port: int, our_port: int) -> str:
    """Returns its user id, or "" where this user cannot see it, as with a browser in Windows under WSL."""
    return (from_proc if sys.platform == "linux" else from_lsof)(their_port, our_port)


def from_proc(their_port: int, our_port: int) -> str:
    ends = (f":{their_port:04X}", f":{our_port:04X}")
    for table in filter(Path.exists, map(Path, _TABLES)):
        for line in table.read_text().splitlines():
            _, near, far, _, _, _, _, user, _, inode, *_ = line.split()
            if (near[-5:], far[-5:]) == ends and inode != "0":  # a socket that is closed has no inode and no owner
                return user
    return ""


def from_lsof(their_port: int, our_port: int) -> str:
    listing = subprocess.run(
        ["lsof", "-nP", "-Fun", f"-iTCP:{their_port}"], capture_output=True, text=True, check=False
    )
    user = ""
    for line in listing.stdout.splitlines():
        if line.startswith("u"):
            user = line[1:]
        elif f":{their_port}->" in line and line.endswith(f":{our_port}"):
            return user
    return ""
