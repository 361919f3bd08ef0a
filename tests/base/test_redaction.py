import pytest

from bondsmith.base.redaction import is_secret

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
