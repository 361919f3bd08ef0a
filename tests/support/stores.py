"""Git stores of real repos."""

import os

from bondsmith.evidence.git.origin import find_origin
from bondsmith.evidence.git.store import Store
from bondsmith.store.home import Home


async def fetched(home, repo, ref=None, env=os.environ):
    """A store that has fetched a repo's base, with that base's branch and commit."""
    store = await Store.open(Home(home), await find_origin(str(repo), env))
    return store, *await store.fetch_base(ref, env)


def contents(folder):
    """Every file's bytes, those in `.git` too."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
