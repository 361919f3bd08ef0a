"""Which scripts a command is found to name."""

import pytest

from bondsmith.hosts.runtime.sandbox.toolchains import Toolchains


@pytest.mark.parametrize(
    ("command", "is_named"),
    [
        ("sh '{0}/a b.sh'", True),
        ('true&&sh "{0}"/a\\ b.sh;true', True),
        ("printf %s 'it'\"'\"'s # text' > x\nsh -c 'sh \"{0}/a b.sh\"'", True),
        ('# it\'s a comment\nsh "$SCRIPTS/a b.sh"', True),
        ("true # sh '{0}/a b.sh'", False),
        ("echo 'sh \"{0}/a b.sh\"'", False),
        ("echo >'{0}/a b.sh'", False),
        ("sh '{0}/a b.sh", False),
    ],
)
def test_a_command_is_split_as_a_shell_would(tmp_path, command, is_named):
    (script := tmp_path / "a b.sh").touch()
    tools = Toolchains({"PATH": "/bin", "SCRIPTS": str(tmp_path)}, str(tmp_path / "home"), [])
    assert (str(script) in tools.named([("sh", "-c", command.format(tmp_path))])) == is_named
