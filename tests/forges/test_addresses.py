import os

import pytest

from bondsmith.base.errors import BadInput, EnvironmentFailed
from bondsmith.config.settings import Settings, load_settings
from bondsmith.forges.addresses import GITHUB, find_forge_repo
from bondsmith.forges.connection import api_url
from bondsmith.forges.issues import locate
from bondsmith.forges.tokens import find_token

pytestmark = pytest.mark.anyio
FORGES = {
    "work": {"type": "github", "url": "https://ghe.example.com/"},
    "cloud": {"type": "github", "url": "https://acme.ghe.com"},
    "home": {"type": "gitea", "url": "https://example.org:3000/git", "ssh_host": "nas"},
    "quiet": {"type": "git", "url": "https://mirror.example.com"},
}
SETTINGS = Settings(forges=FORGES)


@pytest.mark.parametrize(
    ("remote", "api"),
    [
        ("https://github.com/acme/shop.git", "https://api.github.com"),
        ("https://me@GitHub.com:443/acme/shop/", "https://api.github.com"),
        ("git@github.com:acme/shop.git", "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/acme/shop", "https://api.github.com"),
        ("git@ghe.example.com:/acme/shop", "https://ghe.example.com/api/v3"),
        ("https://acme.ghe.com/acme/shop", "https://api.acme.ghe.com"),
        ("https://example.org:3000/git/acme/shop.git", "https://example.org:3000/git/api/v1"),
        ("nas:acme/shop.git", "https://example.org:3000/git/api/v1"),
        ("ssh://git@example.org:2222/acme/shop.git", "https://example.org:3000/git/api/v1"),
        ("https://named.example.com/acme/shop", "https://named.example.com/api/v3"),
    ],
)
def test_a_remote_names_its_forge(remote, api):
    repo = find_forge_repo(remote, SETTINGS, {"GH_HOST": "named.example.com"})
    assert (api_url(repo.forge), repo.slug) == (api, "acme/shop")


@pytest.mark.parametrize(
    "remote",
    [
        "/srv/acme/shop.git",
        "file:///acme/shop",
        "https://mirror.example.com/acme/shop",
        "https://github.com.example.com/acme/shop",
        "https://github.com@example.com/acme/shop",
        "http://github.com/acme/shop",
        "https://github.com:8443/acme/shop",
        "https://github.com:port/acme/shop",
        "https://github.com/../shop",
        "https://github.com/acme/shop/more",
        "https://example.org:3000/acme/shop",
    ],
)
def test_any_other_remote_is_plain_git(remote):
    assert find_forge_repo(remote, SETTINGS, {}) is None


async def test_each_forge_gets_only_its_own_token():
    env = {"PATH": "", "GITHUB_TOKEN": "public", "GH_ENTERPRISE_TOKEN": " company\r\n", "GITEA_TOKEN": "own"}
    forges = (GITHUB, SETTINGS.forges["work"], SETTINGS.forges["home"])
    assert [(await find_token(each, SETTINGS, env)).secret for each in forges] == ["public", "company", "own"]
    assert (await find_token(forges[1], SETTINGS, {"PATH": "", "GITHUB_TOKEN": "public"})).secret == ""


async def test_a_variable_that_two_forges_could_mean_goes_to_neither():
    settings = Settings(forges=FORGES | {"other": {"type": "gitea", "url": "https://other.example.org"}})
    token = await find_token(settings.forges["other"], settings, {"GITEA_TOKEN": "own"})
    assert token.secret == "" and "token_env" in token.fix


async def test_a_variable_that_one_forge_names_goes_to_no_other():
    settings = Settings(forges={"work": FORGES["work"] | {"token_env": "GITHUB_TOKEN"}})
    env = {"PATH": "", "GITHUB_TOKEN": "company"}
    assert [(await find_token(each, settings, env)).secret for each in (settings.forges["work"], GITHUB)] == [
        "company",
        "",
    ]


async def test_gh_is_asked_for_that_host_and_shown_no_other_token(tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$1-$2-$4$GITHUB_TOKEN"\n')
    (tmp_path / "gh").chmod(0o755)
    token = await find_token(SETTINGS.forges["work"], SETTINGS, {"PATH": str(tmp_path), "GITHUB_TOKEN": "public"})
    assert token.secret == "auth-token-ghe.example.com" and token.secret not in repr(token)


async def test_a_mangled_token_is_refused_without_being_shown():
    with pytest.raises(EnvironmentFailed, match="GITHUB_TOKEN: is no token") as caught:
        await find_token(GITHUB, SETTINGS, {"GITHUB_TOKEN": "first-half\nsecond-half"})
    assert "half" not in str(caught.value)


@pytest.mark.parametrize(
    ("lines", "mistake"),
    [
        ('url = "git.example.com"', "url: is no web address"),
        ('url = "https://git.example.com:port"', "url: is no web address"),
        ('url = "https://me:hunter2@git.example.com"', "url: holds a user name or a token"),
        ('url = "https://git.example.com"\ntoken_env = "ghp_hunter2"', "token_env: is no variable's name"),
        ('url = "https://git.example.com"\ntoken = "hunter2"', "did you mean 'token_env'"),
        ('url = "https://git.example.com"\nmerge_method = "sqash"', "did you mean 'squash'"),
    ],
)
def test_a_mistake_in_the_table_is_named_and_shows_no_secret(tmp_path, lines, mistake):
    (tmp_path / "config.toml").write_text(f'[forges.work]\ntype = "gitea"\n{lines}\n')
    with pytest.raises(BadInput, match=mistake) as caught:
        load_settings(tmp_path / "config.toml")
    assert "hunter2" not in str(caught.value)


SHOP = {"shop": "git@github.com:acme/shop.git", "notes": "/srv/notes.git"}
BOTH = SHOP | {"api": "https://github.com/acme/api"}


@pytest.mark.parametrize(
    ("ref", "origins", "slug"),
    [
        ("12", SHOP, "shop"),
        (" #12\n", SHOP, "shop"),
        ("api#12", BOTH, "api"),
        ("Acme/API#12", BOTH, "api"),
        ("https://github.com/acme/tracker/issues/12#issuecomment-1", BOTH, "tracker"),
    ],
)
async def test_an_issue_is_named_in_several_ways(ref, origins, slug):
    assert (await locate(ref, origins, SETTINGS, os.environ)).url == f"https://github.com/acme/{slug}/issues/12"


@pytest.mark.parametrize(
    ("ref", "origins", "mistake"),
    [
        ("twelve", SHOP, "names no issue"),
        ("0", SHOP, "names no issue"),
        ("1" * 5000, SHOP, "names no issue"),
        ("https://github.com/acme/shop/pull/12", SHOP, "names no issue"),
        ("12", BOTH, "write shop#12 or api#12"),
        ("shpo#12", BOTH, "did you mean 'shop'"),
        ("12", {"notes": "/srv/notes.git"}, "--doc issue.md"),
        ("https://elsewhere.example.com/acme/shop/issues/12", SHOP, "no issue on a known forge"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_an_issue_that_cannot_be_found_is_bad_input(ref, origins, mistake):
    with pytest.raises(BadInput, match=mistake):
        await locate(ref, origins, SETTINGS, os.environ)
