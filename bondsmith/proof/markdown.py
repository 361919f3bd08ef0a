"""A proof as Markdown, for a pull request. Test names and output stay text."""

import re
from collections.abc import Iterator, Sequence

from bondsmith.base.names import BRANCH_PHASE
from bondsmith.base.text import both_ends, fence_for, one_line, plain
from bondsmith.facts.scope import Scope
from bondsmith.flow.proof_conditions import WHOLE_PROOF, lacking
from bondsmith.git.store import Store
from bondsmith.home.paths import Home
from bondsmith.proof.statement import ProvenStep, by_task, judged_steps
from bondsmith.proof.unproven import at_heads
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.gate_verb import GateVerb
from bondsmith.verbs.outcome import Cause, EditView, Outcome, outcome_of
from bondsmith.verbs.unproven import TITLE
from bondsmith.verbs.verdict import Verdict

MAX_LENGTH = 50_000
MAX_CELL = 400
MAX_OUTPUT = 6000
MAX_OUTPUTS = 5
MAX_NAMES = 20
_WORD = re.compile(r"`[^`]+`[,;:.]*(?!\S)|\S+")  # code that a sentence quotes counts as one
_PLAIN_WORD = re.compile(r"\(?(?:[^\W\d_]+(?:['-][^\W\d_]+)*'?|\d+)\)?")


def proof_markdown(home: Home, scope: Scope, repo_name: str, store: Store, head: str) -> str:
    """What a Feature's Steps have proved of one repo so far, Task by Task. Lines are numbered as in `head`."""
    steps = judged_steps(home, home.feature(scope.feature), scope.repos)
    own = [step for step in steps if repo_name in step.commits and any(map(_about_code, step.conditions))]
    sections = []
    for task in by_task(own):
        verdicts = at_heads((each for step in task for each in step.conditions), {repo_name: store}, {repo_name: head})
        sections.append(_task(task, outcome_of(verdicts, heads=[head])))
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


def bounded(blocks: Sequence[str], last: Sequence[str] = ()) -> str:
    """Joins as many blocks as fit before the `last`. Only whole ones are taken, so that no fence is left open."""
    room = max(MAX_LENGTH - 200 - sum(len(block) + 2 for block in last), MAX_LENGTH // 10)
    kept: list[str] = []
    for block in blocks:
        if (room := room - len(block) - 2) < 0:
            return "\n\n".join([*kept, f"{len(blocks) - len(kept)} more sections are left out for length.", *last])
        kept.append(block)
    return "\n\n".join([*kept, *last])


def _about_code(verdict: Verdict) -> bool:
    return bool(verdict.unproven) or issubclass(parse(verdict.condition).verb, GateVerb)


def _task(steps: Sequence[ProvenStep], outcome: Outcome) -> str:
    first, rows = steps[0], [(step.step, verdict) for step in steps for verdict in step.conditions]
    title = " ".join(code(part) for part in (first.task or first.phase, first.title) if part)
    said = list(user_said(steps[-1]))
    if first.phase == BRANCH_PHASE:
        title = "The branch, outside any Task"
        spans = (f"{each.base[:10]}..{each.head[:10]}" for step in steps for each in step.commits.values())
        said.insert(0, f"About {', '.join(spans)}. Here no test had to fail first, and there was no review.")
    if used := next((run.used for _, verdict in reversed(rows) for run in verdict.runs if run.used), None):
        said.append(f"Its Gates had {', '.join(f'{code(name)} at {commit[:10]}' for name, commit in used.items())}.")
    lines = ["| Step | Postcondition | | found |", "|---|---|---|---|"]
    lines += [f"| {code(step)} {_cells(verdict)}" for step, verdict in rows]
    shown = [*details(outcome), folded("Every Postcondition", "\n".join(lines)), *last_blocks(outcome)]
    return "\n\n".join([f"#### {title}. {sentence(outcome)}", *said, *shown])


def user_said(step: ProvenStep) -> Iterator[str]:
    if step.merges_base:
        yield "This merges the base branch in, so no test had to fail first."
    elif step.kind == "refactor":
        yield "The user calls this a refactor, so no test had to fail first."
    if step.allowed:
        yield f"The user allows these to change: {', '.join(map(code, step.allowed))}."


def table(verdicts: Sequence[Verdict]) -> str:
    return "\n".join(["| Postcondition | | found |", "|---|---|---|", *map(_cells, verdicts)])


def sentence(outcome: Outcome) -> str:
    return f"{outcome['title']}: {text(outcome['sentence'])}."


def details(outcome: Outcome) -> Iterator[str]:
    """Yields the blocks that follow the sentence. One cause needs no heading."""
    for number, cause in enumerate(outcome["causes"], 1):
        if len(outcome["causes"]) > 1:
            yield f"**{number}.** {text(cause['sentence'])}"
        yield from _cause(cause)
    if outcome["green"]:
        yield f"**Turned green**\n\n{_names(outcome['green'])}"
    for edit in outcome["edits"][:MAX_OUTPUTS]:
        yield f"**Edited** {code(edit['test'])}\n\n{_edit(edit)}"
    if others := [edit["test"] for edit in outcome["edits"][MAX_OUTPUTS:]]:
        yield f"**Also edited**\n\n{_names(others)}"


def last_blocks(outcome: Outcome) -> Iterator[str]:
    """Yields what is no part of the verdict: the lines that are not proven, and what was not checked."""
    if shown := outcome["unproven"][:MAX_NAMES]:
        items = [f"- {code(each['place'])}: {text(one_line(each['what'], MAX_CELL))}" for each in shown]
        more = outcome["unproven_count"] - len(shown)
        yield "\n".join([f"**{TITLE}**", "", *items, *([f"- and {more} more"] if more else [])])
    if outcome["not_checked"]:
        yield "\n".join(["**Not checked**", "", *(f"- {text(each)}" for each in outcome["not_checked"])])


def _cause(cause: Cause) -> Iterator[str]:
    subjects = cause["subjects"]
    shown = [each for each in subjects if each["output"] or each["edit"]][:MAX_OUTPUTS]
    for each in shown:
        if len(subjects) > 1:
            yield code(each["name"])
        if each["edit"]:
            yield _edit(each["edit"])
        if output := each["output"]:
            yield fenced(output if cause["kind"] == "environment" else both_ends(output, MAX_OUTPUT))
    if len(subjects) > max(1, len(shown)):
        yield _names([each["name"] for each in subjects if each not in shown])
    if cause["advice"]:
        yield text(cause["advice"])


def _names(names: Sequence[str]) -> str:
    more = [f"- and {len(names) - MAX_NAMES} more"] if len(names) > MAX_NAMES else []
    return "\n".join([*(f"- {code(name)}" for name in names[:MAX_NAMES]), *more])


def _edit(edit: EditView) -> str:
    rows = (_row([code(side) if side.strip() else "" for side in row]) for row in edit["rows"])
    return "\n".join(["| old | new |", "|---|---|", *rows])


def folded(title: str, block: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{block}\n\n</details>"


def _cells(verdict: Verdict) -> str:
    found = code(verdict.found)
    if not verdict.holds:
        found += f", where {code(verdict.required)} is required"
    return _row((code(verdict.condition), "holds" if verdict.holds else "**fails**", found))


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def text(words: str) -> str:
    """Returns a sentence with each word that is no plain one as code, so that none is markup, a link or a mention."""
    return " ".join(map(_word, _WORD.findall(" ".join(plain(words).split()))))


def _word(word: str) -> str:
    core = word.rstrip(",;:.")
    if _PLAIN_WORD.fullmatch(core):
        return word
    return code(core.strip("`") or word) + (word[len(core) :] if core.strip("`") else "")


def code(text: str) -> str:
    line = " ".join(plain(text).split())[:MAX_CELL] or "-"
    ticks = fence_for(line, 1)
    return f"{ticks} {line} {ticks}" if len(ticks) > 1 else f"`{line}`"


def fenced(text: str) -> str:
    text = plain(text)
    return "\n".join((fence_for(text), text, fence_for(text)))
