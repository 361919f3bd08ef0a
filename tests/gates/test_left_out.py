"""Which failures and skips come from what a Gate goes without, and which are ordinary."""

import pytest

from bondsmith.config.repo import Setup
from bondsmith.config.settings import Settings
from bondsmith.facts.results import TestResult
from bondsmith.gates.left_out import LeftOut
from bondsmith.gates.setup import GateCaller, TreeSetup
from bondsmith.gates.user_deps.extensions import Extensions
from bondsmith.gates.user_deps.links import UserDeps
from tests.runners.running import runner, tree
from tests.support.repos import write

ENV = {"API_KEY": "decoy-decoy-123", "GITHUB_TOKEN": "decoy-decoy-456"}
IGNORED = {".env": "REGION=north", "data/big.csv": "", "dist/a.js": "", "build/a": "", "shop/_fast.abi3.so": ""}
FILES = {"pytest": "tests/test_a.py", "vitest": "a.test.js", "go": "a_test.go", "cargo": "tests/a.rs"}
TEST = "\ndef test_a(): pass\n"
OTHER = "@pytest.mark.skipif(not os.getenv('API_KEY'), reason='not here')\ndef test_other(): pass\n"


@pytest.fixture
def lacks(tmp_path):
    write(tmp_path, IGNORED)
    deps = UserDeps((tmp_path,), ignored=(".env", "data", "dist", "build", "shop/_fast.abi3.so"))
    setup = TreeSetup(Setup(), tmp_path, (), (), deps, Extensions(), "", frozenset())

    def find(name, source, outcome, output, more=None):
        files = {FILES[name]: source} | (more or {})
        tool = runner(name, files=files)
        caller = GateCaller(None, tool.config, Settings(), ENV, None)
        left_out = LeftOut(caller, tool.gate, setup, tree(files), ("vendor/spec",), is_local=True)
        title = {"pytest": "test_a", "vitest": "suite::a", "go": "TestA", "cargo": "a"}[name]
        test = TestResult(file=FILES[name], name=title, outcome=outcome or "passed", output=output)
        if outcome in ("failed", "skipped"):
            found = left_out.explaining([test], tool)
        else:
            found = left_out.unseen_skips([test] if outcome else [], tool)
        return [f"{lack.kind} {lack.name}" for _, lack in found]

    return find


def skipif(condition, reason="not here"):
    return f"@pytest.mark.skipif({condition}, reason={reason!r}){TEST}"


KEY = "variable API_KEY"


@pytest.mark.parametrize(
    "source, more, lack",
    [
        (skipif("'API_KEY' not in os.environ"), {}, KEY),
        ("KEY = os.getenv('API_KEY')\n" + skipif("not KEY"), {}, KEY),
        ("def test_a():\n  if not os.environ.get('API_KEY'):\n    pytest.skip('not here')", {}, KEY),
        ("pytestmark = pytest.mark.skipif(not os.getenv('API_KEY'), reason='not here')" + TEST, {}, KEY),
        (
            "def needs(v):\n  return pytest.mark.skipif(v not in os.environ, reason='not here')\n"
            "@needs('API_KEY')" + TEST,
            {},
            KEY,
        ),
        (
            "def test_a(client): pass",
            {"conftest.py": "def client():\n try:\n  os.environ['API_KEY']\n except KeyError:\n  skip('not here')"},
            KEY,
        ),
        ("from shop import LIVE\n" + skipif("not LIVE"), {"shop.py": "LIVE = os.getenv('API_KEY')"}, KEY),
        (skipif("not os.getenv('GITHUB_TOKEN')"), {}, "token GITHUB_TOKEN"),
        ("load_dotenv()\n" + skipif("not os.getenv('REGION')"), {}, "file .env"),
        (skipif("not (ROOT / 'data' / 'big.csv').exists()"), {}, "file data"),
        (skipif("not os.path.isdir('vendor/spec/cases')"), {}, "submodule vendor/spec"),
        ("def test_a():\n  pytest.importorskip('shop._fast')", {}, "built shop/_fast.abi3.so"),
        # The ordinary ones
        (OTHER + skipif("sys.platform != 'win32'"), {}, None),
        (OTHER + skipif("sys.version_info < (3, 99)", "too old"), {}, None),
        ("@pytest.mark.skip(reason='not here')\ndef test_a():\n  open('.env'), os.environ['API_KEY']", {}, None),
        (skipif("not os.getenv('OTHER_KEY')"), {}, None),
        (skipif("not (os.getenv('RUN_LIVE') and os.getenv('API_KEY'))"), {}, None),
        (skipif("not os.getenv('REGION')"), {}, None),
        (skipif("not Path('samples/big.csv').exists()"), {}, None),
        ("def test_a():\n  pytest.importorskip('build')", {}, None),
    ],
)
def test_a_python_skip_is_put_down_to_what_its_condition_wants(source, more, lack, lacks):
    reason = "too old" if "too old" in source else "not here"
    found = lacks("pytest", source, "skipped", f"('tests/test_a.py', 1, 'Skipped: {reason}')", more)
    assert found == [lack] * bool(lack)


def test_a_reason_counts_only_where_no_condition_says_otherwise(lacks):
    assert lacks("pytest", TEST, "skipped", "Skipped: needs API_KEY") == [KEY]
    assert not lacks("pytest", "@pytest.mark.skip('needs API_KEY')" + TEST, "skipped", "Skipped: needs API_KEY")
    assert not lacks("pytest", TEST, "skipped", "Skipped: could not import 'build': No module named 'build'")


def test_a_table_that_a_missing_submodule_leaves_empty_is_put_down_to_it(lacks):
    source = "CASES = (HERE / 'spec').glob('*.json')\n@pytest.mark.parametrize('case', CASES)" + TEST
    assert lacks("pytest", source, "skipped", "got empty parameter set") == ["submodule vendor/spec"]


def suite(*lines, head="describe"):
    return f"{head}('suite', () => {{\n{';'.join(lines)}\n}})"


@pytest.mark.parametrize(
    "name, source, lack",
    [
        ("vitest", suite("it.skipIf(!process.env.API_KEY)('a', () => {})"), KEY),
        ("vitest", suite("it('a', { skip: !process.env.API_KEY }, () => {})"), KEY),
        ("vitest", "const { API_KEY } = process.env;" + suite("it('a', f)", head="describe.runIf(API_KEY)"), KEY),
        ("vitest", "const live = process.env.API_KEY ? describe : describe.skip;" + suite(head="live"), KEY),
        ("vitest", suite("before(function () { if (!fs.existsSync('data/big.csv')) this.skip() })"), "file data"),
        ("vitest", suite("it.skipIf(!process.env.API_KEY)('b', () => {})", "it.skip('a', () => {})"), None),
        ("vitest", suite("it.skip('a', () => { use(process.env.API_KEY) })"), None),
        ("go", 'func TestA(t *T) {\n k := os.Getenv("API_KEY")\n if k == "" {\n t.SkipNow()\n }\n}', KEY),
        (
            "go",
            'func need(t *T) { if os.Getenv("API_KEY") == "" { t.SkipNow() } }\nfunc TestA(t *T) { need(t) }',
            KEY,
        ),
        ("go", 'func TestA(t *T) {\n os.Getenv("API_KEY")\n if testing.Short() {\n t.SkipNow()\n }\n}', None),
    ],
)
def test_so_is_a_skip_with_no_reason_in_another_language(name, source, lack, lacks):
    assert lacks(name, source, "skipped", "") == [lack] * bool(lack)


@pytest.mark.parametrize(
    "source, output, lack",
    [
        (TEST, "E   KeyError: 'API_KEY'", KEY),
        ("KEY = os.getenv('API_KEY')\ndef test_a(): assert KEY", "E   assert None", KEY),
        (TEST, "E   FileNotFoundError: [Errno 2] No such file or directory: './data/big.csv'", "file data"),
        (TEST, "Error: Cannot find module '../dist/a'", "built dist"),
        (TEST, "E   ImportError: cannot import name '_fast' from 'shop'", "built shop/_fast.abi3.so"),
        (TEST, "open vendor/spec/a.json: no such file or directory", "submodule vendor/spec"),
        (TEST, "E   FileNotFoundError: [Errno 2] No such file or directory: 'data/other.csv'", None),
        (TEST, "E   ModuleNotFoundError: No module named 'build'", None),
        (
            "def test_a(m): m.setenv('API_KEY', 'a'), os.getenv('API_KEY')",
            "m.setenv('API_KEY')\nE   assert 0",
            None,
        ),
    ],
)
def test_a_failure_is_put_down_to_what_its_error_names_or_its_test_reads(source, output, lack, lacks):
    assert lacks("pytest", source, "failed", output) == [lack] * bool(lack)


@pytest.mark.parametrize(
    "name, source, outcome, lack",
    [
        ("cargo", '#[test] fn a() { let Ok(key) = env::var("API_KEY") else { return }; }', "passed", KEY),
        ("pytest", "def test_a():\n  if not os.getenv('API_KEY'):\n    return\n  assert 0", "passed", KEY),
        ("vitest", suite("if (process.env.API_KEY) { it('a', () => {}) }"), None, KEY),
        ("pytest", "def test_a():\n  if os.getenv('API_KEY'):\n    return\n  assert 1", "passed", None),
        ("pytest", "def test_a():\n  assert not os.getenv('API_KEY')", "passed", None),
        ("vitest", suite("if (isWindows) { it('a', () => use(process.env.API_KEY)) }"), None, None),
    ],
)
def test_a_skip_that_no_report_shows_is_found_too(name, source, outcome, lack, lacks):
    assert lacks(name, source, outcome, "") == [lack] * bool(lack)
