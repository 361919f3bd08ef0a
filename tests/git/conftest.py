import pytest

from bondsmith.evidence.git.clone import Clone
from tests.support.repos import make_repo
from tests.support.stores import fetched


@pytest.fixture
def home(tmp_path):
    return tmp_path / "my: höme"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", {"a.txt": "a\n", "src/b.txt": "b\n", ".gitignore": "build/\n"})


@pytest.fixture
async def store(home, repo):
    return (await fetched(home, repo))[0]


@pytest.fixture
def base(store):
    return next(iter(store.refs("refs/fetched").values()))


@pytest.fixture
async def clone(store, base, home):
    made = Clone(store, home / "clones/shop")
    await made.prepare(base, "bondsmith/fix")
    return made
