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
    assert is_secret(name)


@pytest.mark.parametrize("name", ORDINARY.split())
def test_a_name_that_only_has_such_a_word_does_not(name):
    assert not is_secret(name)
