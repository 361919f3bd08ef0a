import pytest

from bondsmith.store.home import Home
from tests.ui.client import dashboard_of


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def dashboard(home):
    with dashboard_of(home) as running:
        yield running
