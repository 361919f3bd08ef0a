"""Reads the jobs of GitHub Actions and GitLab CI that could run on a developer's machine."""

import re
from collections.abc import Iterator

from bondsmith.runners.own_commands.invocations import ROOT, Invocation, Job, in_shell
from bondsmith.runners.shell import UNKNOWN
from bondsmith.runners.tables import YAML, Data, table
from bondsmith.runners.tree import Tree

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.S)
# What marks a job or step for another system, another toolchain, or something other than the usual tests.
_UNUSUAL = re.compile(
    r"(?<!!= ')(?<![a-z])"
    r"(windows|macos|nightly|miri|wasm|bench|fuzz|e2e|integration|downstream|release|publish|deploy)",
    re.I,
)


def jobs(tree: Tree, sign: str) -> Iterator[Job]:
    """Yields the jobs of each file in which the pattern `sign` is found, since YAML is slow to parse."""
    workflows = tree.under(".github/workflows", (".yml", ".yaml"))
    for path in sorted(workflows, key=lambda path: (not re.search(r"/(ci|tests?|main)\.\w+$", path), path)):
        if re.search(sign, tree.text(path)):
            yield from _of_workflow(YAML.read(path, tree), tree)
    if re.search(sign, tree.text(".gitlab-ci.yml")):
        yield from _of_pipeline(YAML.read(".gitlab-ci.yml", tree), tree)


def _of_workflow(workflow: Data, tree: Tree) -> Iterator[Job]:
    events = [value for key, value in workflow.items() if str(key) in ("on", "True")]  # YAML reads `on` as true
    if not re.search("push|pull_request|workflow_call|merge_group", str(events)):
        return
    for name in table(workflow, "jobs"):
        job = table(workflow, "jobs", name)
        steps = [step for step in _listed(job.get("steps")) if isinstance(step, dict)]
        toolchains = [(step.get("uses"), table(step, "with").get("toolchain")) for step in steps]
        marks = f"{name} {job.get('runs-on')} {[each for each in toolchains if 'toolchain' in str(each[0])]}"
        if not (job.get("services") or job.get("continue-on-error") is True or _UNUSUAL.search(marks)):
            yield [found for step in steps for found in _of_step(step, job, workflow, tree)]


def _of_step(step: Data, job: Data, workflow: Data, tree: Tree) -> Iterator[Invocation]:
    if not isinstance(step.get("run"), str) or step.get("continue-on-error") or _UNUSUAL.search(str(step.get("if"))):
        return
    settings = table(workflow, "defaults", "run") | table(job, "defaults", "run") | step
    env = _variables(table(workflow, "env") | table(job, "env") | table(step, "env"))
    place = Invocation(env=env, is_conditional="if" in step).moved(_value(settings.get("working-directory", ".")))

    def as_shell(found: re.Match[str]) -> str:
        name = found[1].strip()
        variable = "GITHUB_WORKSPACE" if name == "github.workspace" else name.removeprefix("env.")
        return "${" + re.sub(r"\W", "_", variable) + "}"

    yield from in_shell(_EXPRESSION.sub(as_shell, step["run"]), place, tree)


def _of_pipeline(pipeline: Data, tree: Tree) -> Iterator[Job]:
    for name in pipeline:
        job = table(pipeline, name)
        has_services = job.get("services") or pipeline.get("services") or table(pipeline, "default").get("services")
        if not (has_services or job.get("allow_failure") or _UNUSUAL.search(str(name))):
            place = Invocation(env=_variables(table(pipeline, "variables") | table(job, "variables")))
            lines = (line for key in ("before_script", "script") for line in _listed(job.get(key)))
            yield list(in_shell("\n".join(line for line in lines if isinstance(line, str)), place, tree))


def _variables(written: Data) -> dict[str, str]:
    return {str(name): _value(value) for name, value in written.items()}


def _value(written: object) -> str:
    if not isinstance(written, str):
        return str(written).lower() if isinstance(written, int | float) else UNKNOWN
    filled = _EXPRESSION.sub(lambda found: ROOT if found[1].strip() == "github.workspace" else UNKNOWN, written)
    return filled.replace("$", UNKNOWN)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
