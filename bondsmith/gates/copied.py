"""The files that `[setup] copy` takes from the user's checkout, and the secrets in them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path

from bondsmith.base.secret_files import secrets_in_file
from bondsmith.facts.scope import Repo
from bondsmith.git.store import Store

MAX_SETTINGS_BYTES = 2**20
MAX_SMALL_FOLDER = 50  # files. A larger one is more likely dependencies or data.
_OF_SECRETS = re.compile(r"^\.env|\.(env|pem|key)$|^\.(npmrc|netrc|pypirc)$|^(secret|credential)s?\.(json|ya?ml|toml)$")


def copied_paths(source: Path | None, patterns: Iterable[str]) -> list[str]:
    return sorted({path for pattern in patterns for path in _matches(source, pattern)}) if source else []


def copied_secrets(source: Path | None, paths: Iterable[str]) -> frozenset[str]:
    """Returns the secrets in these files and folders of the checkout."""
    secrets: set[str] = set()
    for file in (file for path in paths for file in _settings_files(source / path)) if source else ():
        try:
            if file.is_file() and (found := file.stat()).st_size <= MAX_SETTINGS_BYTES:
                secrets |= _secrets_of(file, (found.st_ino, found.st_size, found.st_ctime_ns))
        except (FileNotFoundError, PermissionError):  # then it cannot be copied either
            continue
    return frozenset(secrets)


def secrets_of_repos(repos: Mapping[str, Repo], stores: Mapping[str, Store]) -> frozenset[str]:
    secrets: frozenset[str] = frozenset()
    for name, repo in repos.items():
        checkout = stores[name].origin.working_tree
        secrets |= copied_secrets(checkout, copied_paths(checkout, repo.config.setup.copied))
    return secrets


def _matches(source: Path, pattern: str) -> Iterator[str]:
    paths = [source / pattern] if (source / pattern).exists() else source.glob(pattern)
    relative = (path.relative_to(source) for path in paths if path.is_file() or path.is_dir())
    return (path.as_posix() for path in relative if path.parts[:1] not in ((), (".git",)))


def _settings_files(path: Path) -> list[Path]:
    """Lists all of a small folder. Of a large one, lists the files near its top that are named like one of secrets."""
    if not path.is_dir():
        return [path]
    files = list(islice((Path(top, name) for top, _, names in os.walk(path) for name in names), MAX_SMALL_FOLDER + 1))
    if len(files) <= MAX_SMALL_FOLDER:
        return files
    return [file for pattern in ("*", "*/*") for file in path.glob(pattern) if _OF_SECRETS.search(file.name)]


@lru_cache(maxsize=1024)
def _secrets_of(file: Path, version: object) -> frozenset[str]:
    return secrets_in_file(file.name, file.read_bytes())
