import pytest

from bondsmith.base.secret_files import secrets_in_file

ORDINARY = """
DEBUG=true
HOST=localhost
SETTINGS=shop.settings.development
MODEL=Llama-3.1-8B-Instruct
API_URL=https://api.example.com/v2
TOKEN_URI=https://login.example.com/token
POSTGRES_USER=shopfront
POSTGRES_PASSWORD=shopfront
SECRET_KEY=change-me-in-production
API_KEY=<your key>
OTHER_TOKEN=${API_KEY}
APP_CREDENTIALS=./keys/service.json
DATABASE_URL=postgres://postgres:postgres@localhost/shop
"""


def test_ordinary_values_are_no_secrets():
    assert secrets_in_file(".env", ORDINARY.encode()) == set()


@pytest.mark.parametrize(
    ("name", "text", "secret"),
    [
        (".env", "export PAY_SECRET='two words' # the live one\r\n", "two words"),
        (".env", 'SIGNING_KEY="first-line\\nsecond-line"', "second-line"),
        (".env.local", "PAYMENTS=made0123456789up", "made0123456789up"),
        (".env", "DATABASE_URL=postgres://app:tiger-lily@db/app", "tiger-lily"),
        ("a.json", '{"db": [{"clientSecret": "tiger\\u002dlily"}]}', "tiger-lily"),
        ("a.json", '// a comment\n{"apiKey": "tiger-lily",}', "tiger-lily"),
        ("a.yml", "db: !odd\n  password: >-\n    tiger\n    lily\n", "tiger lily"),
        ("a.yml", "a: [\npassword: tiger-lily\n\t@", "tiger-lily"),
        ("a.toml", '[db]\npassword = """tiger-lily"""', "tiger-lily"),
        ("local_settings.py", 'SECRET_KEY = "tiger-lily"', "tiger-lily"),
        (".npmrc", "//registry.example/:_authToken=tiger-lily", "tiger-lily"),
        (".netrc", "machine a login b password tiger-lily", "tiger-lily"),
        ("master.key", "tiger-lily\n", "tiger-lily"),
        ("id", "-----BEGIN EC " + f"PRIVATE KEY-----\n{'Ab3d' * 16}\n-----END EC PRIVATE KEY-----\n", "Ab3d" * 16),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_is_found_in_each_kind_of_file(name, text, secret, encoding):
    assert secret in secrets_in_file(name, text.encode(encoding))


def test_the_ids_in_a_file_of_data_are_no_secrets():
    rows = "".join(f'{{"id": "a1b2c3d4e5f6{number}"}},' for number in range(500))
    assert secrets_in_file("rows.json", f'[{rows}{{"password": "tiger-lily"}}]'.encode()) == {"tiger-lily"}
