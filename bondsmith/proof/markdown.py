"""A proof as Markdown, for a pull request. Test names and output stay text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bondsmith.base.names import BRANCH_PHASE
from bondsmith.base.text import fence_for, plain
from bondsmith.facts.scope import Scope
from bondsmith.flow.proof_conditions import WHOLE_PROOF, lacking
from bondsmith.home.paths import Home
from bondsmith.proof.statement import ProvenStep, judged_steps
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.gate_verb import GateVerb
from bondsmith.verbs.verdict import Verdict

MAX_LENGTH = 50_000
MAX_CELL = 400
MAX_EVIDENCE = 6000


def proof_markdown(home: Home, scope: Scope, repo_name: str) -> str:
    """What a Feature's Steps have proved of one repo so far, Task by Task."""
    steps = judged_steps(home, home.feature(scope.feature), scope.repos)
    own = [step for step in steps if repo_name in step.commits and any(map(_about_gates, step.conditions))]
    sections = [_task(list(group)) for _, group in groupby(own, key=lambda step: (step.phase, step.task))]
    return bounded(sections)


def coverage_markdown(base: str, head: str, checked: Sequence[str]) -> str:
    """What is known of all the commits from the base to the head, and what is not."""
    unchecked = ", ".join(map(code, lacking(WHOLE_PROOF, checked)))
    sentences = [f"Shipped at {head}, on the base {base}."]
    if checked:
        sentences.append(f"From the one to the other, these hold: {', '.join(map(code, checked))}.")
    if unchecked:
        sentences.append(f"**This is not proven.** Its Flow does not check {unchecked}.")
    return " ".join([*sentences, "Nothing here is about a commit that was pushed later."])


def bounded(blocks: Sequence[str]) -> str:
    """Joins as many blocks as fit. Only whole ones are taken, so that no fence is left open."""
    room = MAX_LENGTH - 200
    kept: list[str] = []
    for block in blocks:
        if (room := room - len(block) - 2) < 0:
            return "\n\n".join([*kept, f"{len(blocks) - len(kept)} more sections are left out for length."])
        kept.append(block)
    return "\n\n".join(kept)


def _about_gates(verdict: Verdict) -> bool:
    return issubclass(parse(verdict.condition).verb, GateVerb)


def _task(steps: Sequence[ProvenStep]) -> str:
    first, rows = steps[0], [(step.step, verdict) for step in steps for verdict in step.conditions]
    title = " ".join(code(part) for part in (first.task or first.phase, first.title) if part)
    said = list(user_said(steps[-1]))
    if first.phase == BRANCH_PHASE:
        title = "The branch, outside any Task"
        spans = (f"{each.base[:10]}..{each.head[:10]}" for step in steps for each in step.commits.values())
        said.insert(0, f"About {', '.join(spans)}. Here no test had to fail first, and there was no review.")
    heading = f"#### {title}: {sum(verdict.holds for _, verdict in rows)} of {len(rows)} Postconditions hold"
    lines = ["| Step | Postcondition | | found |", "|---|---|---|---|"]
    lines += [f"| {code(step)} {_cells(verdict)}" for step, verdict in rows]
    return "\n\n".join([heading, *said, "\n".join(lines)])


def user_said(step: ProvenStep) -> Iterator[str]:
    if step.merges_base:
        yield "This merges the base branch in, so no test had to fail first."
    elif step.kind == "refactor":
        yield "The user calls this a refactor, so no test had to fail first."
    if step.allowed:
        yield f"The user allows these to change: {', '.join(map(code, step.allowed))}."


def table(verdicts: Sequence[Verdict]) -> str:
    return "\n".join(["| Postcondition | | found |", "|---|---|---|", *map(_cells, verdicts)])


def evidence(verdicts: Sequence[Verdict]) -> Iterator[str]:
    first_with = {verdict.evidence: verdict for verdict in reversed(verdicts) if verdict.evidence}
    for verdict in (verdict for verdict in verdicts if first_with.get(verdict.evidence) is verdict):
        tag, verb = "<details>" if verdict.holds else "<details open>", verdict.condition.partition(":")[0]
        yield f"{tag}<summary>{verb}</summary>\n\n{fenced(verdict.evidence[:MAX_EVIDENCE])}\n\n</details>"


def _cells(verdict: Verdict) -> str:
    found = code(verdict.found)
    if not verdict.holds:
        found += f", where {code(verdict.required)} is required"
    cells = (code(verdict.condition), "holds" if verdict.holds else "**fails**", found)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def code(text: str) -> str:
    line = " ".join(plain(text).split())[:MAX_CELL] or "-"
    ticks = fence_for(line, 1)
    return f"{ticks} {line} {ticks}" if len(ticks) > 1 else f"`{line}`"


def fenced(text: str) -> str:
    text = plain(text)
    return "\n".join((fence_for(text), text, fence_for(text)))
