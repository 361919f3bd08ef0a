from collections.abc import Iterator
from pathlib import Path

import click

from bondsmith.base.errors import BadInput
from bondsmith.base.names import PARTS
from bondsmith.base.text import one_line, plain
from bondsmith.cli import arguments
from bondsmith.cli.terminal import echo_json, echo_lines, paint, table
from bondsmith.flow import folders
from bondsmith.flow.loading import load_flow
from bondsmith.flow.resolved import Flow
from bondsmith.flow.schema import FlowFile, Step
from bondsmith.home.paths import Home


@click.group()
def command() -> None:
    """List, show, check and copy Flows.

    A Flow is looked for in the repo's .bondsmith/flows/, then the home's flows/, then among the shipped ones.

    \b
    Examples:
      bondsmith flow list
      bondsmith flow show quick
      bondsmith flow copy quick mine
      bondsmith flow check mine
    """


def _repo_roots() -> list[Path]:
    return [folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".git").exists()][:1]


def _search_path() -> tuple[Path, ...]:
    return folders.search_path(Home.find().flows, _repo_roots())


@command.command("list")
@arguments.as_json
def list_flows(as_json: bool) -> None:
    """List the Flows that a name would find."""
    flows = [_listed(name, folder) for name, folder in folders.known_flows(_search_path()).items()]
    if as_json:
        echo_json(flows)
        return
    shipped = str(folders.shipped_flows())
    rows = [
        (each["name"], "shipped" if each["folder"].startswith(shipped) else each["folder"], each["description"])
        for each in flows
    ]
    echo_lines(table([("FLOW", "FROM", "DESCRIPTION"), *rows]))


def _listed(name: str, folder: Path) -> dict[str, str]:
    try:
        description = load_flow(name, _search_path()).description
    except BadInput:
        description = f"has mistakes: bondsmith flow check {name}"
    return {"name": name, "folder": str(folder), "description": description}


@command.command()
@click.argument("flow")
@arguments.as_json
def show(flow: str, as_json: bool) -> None:
    """List a Flow's Phases, Steps and Postconditions."""
    loaded = load_flow(flow, _search_path())
    if as_json:
        echo_json(loaded.model_dump(mode="json", exclude={"prompts"}))
    else:
        echo_lines(_flow_lines(loaded))


def _flow_lines(flow: Flow) -> Iterator[str]:
    yield f"{paint(flow.name, bold=True)}  {plain(flow.description)}".rstrip()
    for name, each in flow.inputs.items():
        default = "required" if each.default is None else f"default: {each.default or 'empty'}"
        yield plain(f"  --set {name}=...  {each.description} ({default})")
    yield from (f"  Gate {name}  {one_line(gate.run, 100)}" for name, gate in flow.gates.items())
    for phase in flow.phases:
        traits = (", for each Task" if phase.each else "") + (", as often as asked" if phase.repeat else "")
        yield from ("", f"Phase {paint(phase.name, bold=True)}{traits}  {plain(phase.description)}".rstrip())
        for part, step in [(name, each) for name in PARTS for each in phase.part(name)]:
            yield f"  {paint(step.name, 'cyan')}  {plain('; '.join(_traits(step, part)))}"
            yield from (f"      {plain(line)}" for line in _condition_lines(step))


def _traits(step: Step, part: str) -> Iterator[str]:
    workers = ", ".join(f"Worker ({worker.role})" for worker in step.prompted)
    yield workers or (
        f"run {one_line(step.run, 100)}" if step.run else f"action {step.action}" if step.action else "no work"
    )
    if part != "steps":
        yield f"once, {part} the Tasks"
    if step.attempts > 1:
        yield f"{step.attempts} attempts"
    if step.documents:
        yield f"writes {', '.join(step.documents)}"
    for key in ("record", "retry_from", "retry_tests_from"):
        if value := getattr(step, key):
            yield f"{key} {value}"


def _condition_lines(step: Step) -> Iterator[str]:
    for key in ("when", "unless", "pre"):
        yield from (f"{key:<6} {text}" for text in getattr(step, key))
    for group in step.post:
        when = f"  (when {', '.join(group.when)})" if group.when else ""
        yield from (f"post   {text}{when}" for text in group.post)


@command.command()
@click.argument("flow")
def check(flow: str) -> None:
    """Find every mistake in a Flow, without running anything."""
    loaded = load_flow(flow, _search_path())
    click.echo(f"{loaded.name} has no mistake: {len(loaded.phases)} Phase(s), {len(loaded.steps)} Step(s).")


@command.command()
@click.argument("flow")
@click.argument("name")
@click.option("--repo", "in_repo", is_flag=True, help="Put it in this repo's .bondsmith/flows/, not in the home.")
def copy(flow: str, name: str, in_repo: bool) -> None:
    """Copy a Flow to edit it. NAME is a new name in the home's flows/, or the path of a new folder."""
    if in_repo and not _repo_roots():
        raise BadInput("is in no git repo", where=Path.cwd(), fix="run this in a repo, or leave out --repo")
    place = _search_path()[0] if in_repo else Home.find().flows
    target = place / name if folders.is_flow_name(name) else Path(name).expanduser().resolve()
    folders.copy_flow(folders.find_flow(flow, _search_path()), target)
    click.echo(plain(target))


@command.command()
def schema() -> None:
    """Print the JSON Schema of flow.json, for editors."""
    echo_json(FlowFile.model_json_schema())
