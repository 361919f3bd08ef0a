"""Finds the Launchers that are installed."""

from importlib.metadata import EntryPoint, entry_points

from bondsmith.errors import EnvironmentFailed
from bondsmith.workers.port import Launcher

GROUP = "bondsmith.launchers"
_found: dict[str, EntryPoint] = {}


def launcher_types(wanted: str = "") -> list[str]:
    """Bondsmith's own come first. A miss looks again: a package may be installed while the supervisor runs."""
    if not _found or (wanted and wanted not in _found):
        for entry in sorted(entry_points(group=GROUP), key=lambda each: (not _is_shipped(each), each.name)):
            _found.setdefault(entry.name, entry)
    return list(_found)


def load_launcher(name: str) -> Launcher:
    launcher_types(name)
    entry = _found[name]
    try:
        launcher = entry.load()()
        if not isinstance(launcher, Launcher):
            raise TypeError("it is no subclass of bondsmith.workers.port.Launcher")
    except Exception as error:
        fix = f"upgrade or remove the package that provides {entry.value}"
        raise EnvironmentFailed(f"cannot be loaded: {error!r}", where=f"the Launcher {name}", fix=fix) from None
    return launcher


def _is_shipped(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == "bondsmith"
