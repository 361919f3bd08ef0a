from tests.support.cli import cli  # noqa: F401
