"""From a role to a Launcher and a model."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points

from bondsmith.base.errors import BadInput, EnvironmentFailed, nearest
from bondsmith.config.settings import LauncherSettings, Role, Route, Routing, Settings, price_of
from bondsmith.workers.port import Launcher, Request

GROUP = "bondsmith.launchers"
_found: dict[str, EntryPoint] = {}


def launcher_types(wanted: str = "") -> list[str]:
    """Lists the installed types, Bondsmith's own first. It looks again for one that may be newly installed."""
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


@dataclass(frozen=True)
class Choice:
    """A route with its Launcher loaded."""

    name: str
    launcher: Launcher
    table: LauncherSettings
    model: str | None = None
    label: str | None = None

    @property
    def title(self) -> str:
        return f"{self.name} with {self.model}" if self.model else self.name

    def request(self, env: Mapping[str, str]) -> Request:
        program, table = os.path.expanduser(self.table.program or self.launcher.program), self.table
        return Request(program=program, run=table.run, args=table.args, model=self.model, env={**env, **table.env})

    def needs(self, env: Mapping[str, str]) -> str:
        try:
            return self.launcher.needs(self.request(env))
        except ValueError as error:
            what, _, fix = str(error).partition(": ")
            raise BadInput(what, where=f"config.toml: launchers.{self.name}", fix=fix) from None

    def path(self, env: Mapping[str, str]) -> str | None:
        """Where its program is on this machine."""
        return shutil.which(self.needs(env), path=self.request(env).env.get("PATH", os.defpath))

    def missing(self, env: Mapping[str, str], host: str = "") -> EnvironmentFailed:
        what = f"its program, {self.needs(env)}, is not on PATH" + (f" on {host}" if host else "")
        return EnvironmentFailed(what, where=f"the Launcher {self.name}", fix=self.launcher.install)


def choice_of(settings: Settings, name: str, model: str | None = None, label: str | None = None) -> Choice:
    table = settings.launchers.get(name)
    kind = table.type or name if table else name
    if kind not in (types := launcher_types(kind)):
        if table is None:
            raise BadInput(f"there is no Launcher {name!r}", fix=nearest(name, [*types, *settings.launchers]))
        where = f"config.toml: launchers.{name}.type"
        if table.type is None:
            raise BadInput("is missing", where=where, fix=f"add it, as one of: {', '.join(types)}")
        raise BadInput(f"no Launcher of type {kind!r} is installed", where=where, fix=nearest(kind, types))
    table = table or LauncherSettings()
    return Choice(name, load_launcher(kind), table, model or table.model, label)


def choices(settings: Settings, routing: Routing, role: str, failed: int, env: Mapping[str, str]) -> list[Choice]:
    """The role's Launcher, then those that it falls back to."""
    layers = [
        *_layers(_table_of(role, routing.roles), failed),
        Route(launcher=routing.launcher, model=routing.model),
        *_layers(_table_of(role, settings.roles), failed),
        Route.model_construct(launcher=settings.launcher, model=settings.model),
    ]
    route = _merged(layers)
    chain = [choice_of(settings, route.launcher or _first_installed(settings, env), route.model, route.label)]
    while (name := chain[-1].table.fallback) and name not in (each.name for each in chain):
        chain.append(choice_of(settings, name, label=route.label))
    return chain


def check_routes(settings: Settings, routing: Routing, roles: Iterable[str], env: Mapping[str, str]) -> None:
    """Raises BadInput for an unknown or misconfigured Launcher, and EnvironmentFailed for a missing harness."""
    for choice in every_choice(settings, routing, roles, env):
        if choice.needs(env) and not has_remote_workers(settings) and not choice.path(env):
            raise choice.missing(env)


def check_prices(settings: Settings, routing: Routing, roles: Iterable[str], env: Mapping[str, str]) -> None:
    """Raises BadInput if one of these roles, which have a budget in dollars alone, is known to get no cost."""
    for choice in every_choice(settings, routing, roles, env):
        # A harness's own default model is known only once it runs, and may be any of those that have a price.
        has_price = price_of([choice.model], settings.prices) if choice.model else settings.prices
        if not (choice.launcher.reports_cost or has_price):
            model = choice.model or "its model"
            what = f"cannot keep a budget in dollars: it gives no cost, and {model} has no price"
            fix = (
                f'add [prices."{choice.model or "MODEL"}"] to the home\'s config.toml, with `input` and `output` in '
                "dollars per million tokens; or bound it in tokens, with --budget-tokens N on `init` or `resume`"
            )
            raise BadInput(what, where=f"the Launcher {choice.name}", fix=fix)


def every_choice(
    settings: Settings, routing: Routing, roles: Iterable[str], env: Mapping[str, str]
) -> Iterator[Choice]:
    """Whatever these roles could be given, on any rung."""
    for role in sorted(set(roles)):
        rungs = max(len(_table_of(role, tables).ladder) for tables in (routing.roles, settings.roles))
        for failed in range(max(rungs, 1)):
            yield from choices(settings, routing, role, failed, env)


def _table_of(role: str, tables: Mapping[str, Role]) -> Role:
    """That of a role with no table sets nothing."""
    return tables.get(table_name(role, tables), Role())


def table_name(role: str, tables: Mapping[str, Role]) -> str:
    """Returns the role in whichever letter case its table has."""
    alike = (name for name in tables if name.casefold() == role.casefold())
    return role if role in tables else next(alike, role)


def _layers(role: Role, failed: int) -> list[Route]:
    return [role.ladder[min(failed, len(role.ladder) - 1)], role] if role.ladder else [role]


def _merged(layers: list[Route]) -> Route:
    """Takes each value from the first layer that has it. A model meant for another Launcher does not carry over."""
    meant_for = [next((each.launcher for each in layers[at:] if each.launcher), None) for at in range(len(layers))]
    models = (each.model for each, launcher in zip(layers, meant_for, strict=True) if launcher == meant_for[0])
    label = next((each.label for each in layers if each.label), None)
    return Route.model_construct(launcher=meant_for[0], model=next(filter(None, models), None), label=label)


def _first_installed(settings: Settings, env: Mapping[str, str]) -> str:
    harnesses = []
    for name in launcher_types():
        with suppress(EnvironmentFailed):  # a broken package must not hide the others
            harnesses.append(choice_of(settings, name))
    harnesses = sorted(
        (each for each in harnesses if each.launcher.program), key=lambda each: each.launcher.default_order
    )
    if installed := next((each for each in harnesses if each.path(env)), None):
        return installed.name
    ways = "; or ".join(each.launcher.install for each in harnesses)
    raise EnvironmentFailed("no harness is installed", fix=f"{ways}; or name a `launcher` in the home's config.toml")


def has_remote_workers(settings: Settings) -> bool:
    return any(host.worker_slots for host in settings.hosts.values())
