"""Lends git a forge's token, for that forge alone."""

from collections.abc import Mapping

from bondsmith.config.settings import Settings
from bondsmith.forges.sites import find_site
from bondsmith.forges.tokens import find_token
from bondsmith.git.origin import with_config

_VARIABLE = "BONDSMITH_FORGE_TOKEN"
_HELPER = f'!f() {{ if [ "$1" = get ]; then printf "username=x-access-token\\npassword=%s\\n" "${_VARIABLE}"; fi; }}; f'


async def git_environment(location: str, settings: Settings, env: Mapping[str, str]) -> Mapping[str, str]:
    """The environment in which to fetch from a remote or push to it.

    The token goes through a credential helper, since git would repeat an extra header after a redirect.
    """
    if not location.startswith(("http://", "https://")) or not (site := find_site(location, settings, env)):
        return env
    forge = site.forge
    pairs = [(f"http.{forge.url}.sslCAInfo", forge.ca_file)] if forge.ca_file else []
    if secret := (await find_token(forge, settings, env)).secret:
        helper = f"credential.{forge.url}.helper"
        pairs += [(helper, ""), (helper, _HELPER)]  # the empty one drops the helpers that would store the token
    return with_config(env, *pairs) | {_VARIABLE: secret}
