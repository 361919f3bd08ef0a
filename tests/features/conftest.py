from tests.support.cli import cli  # noqa: F401
from tests.support.stores import base, clone, home, repo, store  # noqa: F401
