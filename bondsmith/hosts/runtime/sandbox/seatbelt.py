"""Enforces a policy on macOS, with a profile for `sandbox-exec`, in which the last rule that matches decides."""

from __future__ import annotations

import json
import os

from .network import listening_ports
from .policy import Policy

NAME = "seatbelt"
PROGRAM = "/usr/bin/sandbox-exec"
# For names of users, logs, temporary folders, certificates, watching files, and a harness's login in the Keychain.
_SERVICES = (
    "system.opendirectoryd.libinfo system.opendirectoryd.membership system.logger system.notification_center logd "
    "bsd.dirhelper trustd trustd.agent FSEvents SystemConfiguration.configd PowerManagement.control"
)
_KEYCHAIN = "SecurityServer securityd.xpc"
_ALWAYS = (
    "(version 1)",
    "(deny default)",
    "(allow process-fork process-exec signal sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)",
    "(allow process-info* (target same-sandbox))",
    '(allow file-read* (literal "/"))',
    '(allow file-read* file-write-data file-ioctl (regex #"^/dev/(null|zero|u?random|ptmx|tty|ttys[0-9]+|fd/.*)$"))',
)


def lacks() -> str:
    return "" if os.path.exists(PROGRAM) else "it needs macOS"


def limits() -> list[str]:
    return [
        "it cannot stop connections to loopback ports that are opened after the start, or signals to other processes",
        "it cannot hide that a file exists, and a Worker can ask the Keychain, where a harness keeps its login",
        "dependencies are read-only, and /tmp is usable only as $TMPDIR",
    ]


def wrapper(policy: Policy, cwd: str, *, keychain: bool) -> list[str]:
    """Returns the start of each of the job's command lines. The monitor stays outside, since it needs `ps`."""
    services = f"{_SERVICES} {_KEYCHAIN if keychain else ''}".split()
    lines = [*_ALWAYS, *(f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in services)]
    if keychain:
        lines.append(f"(allow file-read* file-write* (subpath {_text(policy.users_home + '/Library/Keychains')}))")
    for path, use in policy.rules():
        if use != "hidden":
            lines.append(f"(allow file-read* (subpath {_text(path)}))")
        lines.append(f"({'allow' if use == 'write' else 'deny'} file-write* network* (subpath {_text(path)}))")
        if use == "hidden":
            lines.append(f"(deny file-read-data (subpath {_text(path)}))")
    lines += [f"(allow file-read-data (literal {_text(cwd)}))", *_network(policy)]
    return [PROGRAM, "-p", "\n".join(lines)]


def _network(policy: Policy) -> list[str]:
    if not policy.network.is_isolated:
        return [
            '(allow network* (local ip "*:*") (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
            '(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"))',
            "(allow system-socket)",
        ]
    taken = sorted(listening_ports() - policy.network.ports)
    return [
        '(allow network-bind network-inbound (local ip "*:*"))',
        '(allow network-outbound (remote ip "localhost:*"))',
        *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in taken),
    ]


def _text(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)
