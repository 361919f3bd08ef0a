import json
import random
import string
from urllib.parse import quote

import pytest

from bondsmith.base.key_shapes import _has_random_word
from bondsmith.base.redaction import Redactor, is_secret

SECRETS = """
    API_KEY OPENAI_APIKEY SSH_KEYS AWS_SECRET_ACCESS_KEY GH_TOKEN PGPASSWORD DB_PASS NPM_AUTH OTEL_EXPORTER_OTLP_HEADERS
    COSMOS_PRIMARY_KEY PAGERDUTY_ROUTING_KEY SECRET_KEY_BASE MONKEY_TOKEN CACHE_KEY_SECRET GIT_CONFIG_KEY_TOKEN api_key
"""
ORDINARY = """
    SORT_KEY PARTITION_KEY SONAR_PROJECT_KEY STRIPE_PUBLISHABLE_KEY AUTH_BACKEND AUTH_ENABLED CORS_HEADERS MONKEY TURKEY
    CORS_ALLOW_HEADERS TOKEN_TTL PASSWORD_MIN_LENGTH SSH_AUTH_SOCK KEY_FILE GIT_CONFIG_KEY_0 KEYBOARD PATH AUTHOR
"""


@pytest.mark.parametrize("name", SECRETS.split())
def test_a_name_that_may_hold_a_secret_does(name):
    assert is_secret(name, "some-value")


@pytest.mark.parametrize("name", ORDINARY.split())
def test_a_name_that_only_has_such_a_word_does_not(name):
    assert not is_secret(name, "some-value")


@pytest.mark.parametrize(
    "value",
    [
        "postgres://app:hunter2@db.example/app",
        "redis://:p@ss@cache.example",
        "https://0123456789abcdef0123456789abcdef@errors.example/42",
        "https://hooks.chat.example/services/T01/B02/a1B2c3D4e5F6g7H8i9J0k1L2",
        "https://files.example/a?sv=1&sig=a1B2c3D4e5",
        "Server=db;User Id=app;Password=hunter2;",
        "-Xmx1g -Dhttp.proxyPassword=hunter2",
        "Authorization: Bearer a1B2c3D4e5F6g7",
        "ghp_" + "a1B2c3" * 6,
        "-----BEGIN " + "PRIVATE KEY-----\nMIIEvQIBADANBg\n",
    ],
)
def test_a_value_is_a_secret_under_any_name(value):
    assert is_secret("SETTING", value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PATH", "/nix/store/0123456789abcdfghijklmnpqrsvwxyz-git/bin:/opt/task-runner/bin"),
        ("XAUTHORITY", "/run/user/1000/.Xauthority"),
        ("GIT_AUTHOR_NAME", "A. Person"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("USE_AUTH", "true"),
        ("API_KEY", ""),
        ("DATABASE_URL", "postgres://app@localhost:5432/app"),
        ("HTTPS_PROXY", "http://proxy.example:3128"),
        ("REMOTE", "ssh://git@forge.example:22/a/b.git"),
        ("OPTIONS", "--token=$TOKEN --private-key=/etc/key.pem"),
        ("COMMIT", "0123456789abcdef0123456789abcdef01234567"),
    ],
)
def test_an_ordinary_variable_is_no_secret(name, value):
    assert not is_secret(name, value)


def made_up(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


VENDORS = [f"sk_live_{made_up(24)}", f"glpat-{made_up(20)}", f"npm_{made_up(36)}", f"SG.{made_up(22)}.{made_up(43)}"]
PEM_LINES = [made_up(64 + extra)[extra:] for extra in range(20)]
PEM = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *PEM_LINES, "-----END RSA PRIVATE KEY-----"])


def streamed(redactor, text, size):
    data = text.encode()
    parts = [redactor.feed(data[at : at + size]) for at in range(0, len(data), size)]
    return b"".join([*parts, redactor.flush()]).decode()


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("key", VENDORS)
def test_a_vendors_key_is_hidden_in_a_stream_and_the_json_around_it_stays_whole(key, size):
    line = json.dumps({"said": f'a\n{key}\nb ({key}), "{key}"'})
    assert streamed(Redactor(), line, size) == line.replace(key, "[redacted]")
    assert is_secret("PAYMENTS", key)


@pytest.mark.parametrize("size", [7, 100, 10_000])
@pytest.mark.parametrize("text", [PEM, json.dumps(PEM), PEM[:-30], PEM.replace("\n", "\nE    ")])
def test_a_private_key_is_hidden_though_it_is_unknown(text, size):
    stored = streamed(Redactor(), text, size)
    assert stored.count("[redacted]") == len(PEM_LINES)
    assert not [line for line in PEM_LINES if line[:12] in stored]


def test_a_secret_is_hidden_as_programs_print_it():
    secret = 'p@ss/w0rd\\"é'
    printed = [secret, repr(secret), json.dumps(json.dumps(secret)), quote(secret, "")]
    assert "w0rd" not in Redactor(secrets=[secret]).text(" ".join(printed))


def test_a_password_that_is_a_word_leaves_the_keys_of_json_alone():
    redactor = Redactor({"DB_PASSWORD": "bondsmith"})
    assert redactor.text('{"bondsmith": "used"} bondsmith') == '{"bondsmith": "used"} [redacted]'


@pytest.mark.parametrize(
    "text",
    [
        "test_secret password123 /etc/app/login.json",
        "AKIAIOSFODNN7EXAMPLE ghp_" + "x" * 36,
        f"postgres://app:{made_up(14)}@db.internal/app",
        f'"integrity": "sha512-{made_up(86)}=="',
    ],
)
def test_what_may_be_in_a_commit_by_chance_is_no_sure_secret(text):
    env = {"SECRET_KEY": "test_secret", "DB_PASSWORD": "password123", "APP_CREDENTIALS": "/etc/app/login.json"}
    assert Redactor(env).sure_secrets(text.encode()) == {}


def test_a_document_loses_a_key_and_keeps_an_example():
    assert Redactor().document_text(f"{VENDORS[0]} AKIAIOSFODNN7EXAMPLE") == "[redacted] AKIAIOSFODNN7EXAMPLE"


def test_a_placeholder_stays_in_a_document_where_it_may_name_a_test():
    assert Redactor({"SECRET_KEY": "test_secret"}).document_text("test_secret_is_kept") == "test_secret_is_kept"


def test_a_known_passphrase_is_a_sure_secret():
    assert Redactor(secrets=["correct-horse"]).sure_secrets(b"a correct-horse") == {b"correct-horse": 2}


@pytest.mark.parametrize(
    ("line", "asks"),
    [
        ("rootdir: /home/ann/.bondsmith/repos/itsdangerous-d21fd78a808b/checkouts/1/tree", False),
        ("Running unittests src/lib.rs (target/debug/deps/heck-6bb597212f01ded3)", False),
        ("/repos/a1B2c3D4e5F6g7H8i9J0k1L2-d21fd78a808b/checkouts/1/tree", True),
        ("https://git.example/repos/itsdangerous-d21fd78a808b", True),
        ("key: heck-6bb597212f01ded3)", True),
    ],
)
def test_the_paths_that_every_run_prints_do_not_load_the_rules_for_keys(line, asks):
    assert _has_random_word(line.encode()) == asks
