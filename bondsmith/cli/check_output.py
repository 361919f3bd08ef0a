"""Shows what `check` found: for a person, for a program, and for a pull request."""

from collections.abc import Iterator, Sequence

from bondsmith.base.errors import Exit
from bondsmith.base.text import counted, plain
from bondsmith.check.check import CheckResult, exit_code_of, predicate_of
from bondsmith.cli.terminal import paint, verdict_lines
from bondsmith.verbs.verdict import Verdict


def outcome(verdicts: Sequence[Verdict]) -> str:
    failing, total = sum(not verdict.holds for verdict in verdicts), counted(len(verdicts), "Postcondition")
    match exit_code_of(tuple(verdicts)):
        case Exit.PASSED:
            return f"Passed: {len(verdicts)} of {total} hold"
        case Exit.HELD:
            return f"Held: {failing} of {total} {'fails' if failing == 1 else 'fail'}"
    return "Could not check: the Gates give no answer here, whatever the change"


def as_lines(checked: CheckResult) -> Iterator[str]:
    change, request = checked.change, checked.request
    yield plain(f"{change.commits.head[:10]} against {change.repo.base_branch} ({change.commits.base[:10]})")
    yield paint(f"kind: {request.kind or 'from the diff'}; config: {change.repo.config_source}", dim=True)
    if request.allowed:
        yield paint(f"allowed: {', '.join(request.allowed)}", dim=True)
    yield ""
    yield from verdict_lines(checked.verdicts)
    yield ""
    yield from (paint(notice, "yellow") for notice in checked.notices)
    yield paint(f"{outcome(checked.verdicts)}.", "red" if checked.exit_code else "green", bold=True)
    yield from (plain(f"{question}:\n  {command}") for question, command in checked.next_commands.items())


def as_json(checked: CheckResult) -> dict[str, object]:
    change = checked.change
    return {
        "holds": checked.exit_code == Exit.PASSED,
        "base": change.commits.base,
        "head": change.commits.head,
        "conditions": [verdict.model_dump(mode="json", exclude={"questions"}) for verdict in checked.verdicts],
        "kind": change.scope.kind,
        "kind_from_diff": change.scope.kind_from_diff,
        "allowed": checked.request.allowed,
        "config": change.repo.config_source,
        "uncommitted": change.uncommitted,
        "notices": checked.notices,
        "next": next(iter(checked.next_commands.values()), None),
    }


def as_markdown(checked: CheckResult) -> str:
    from bondsmith.proof import markdown

    change, code = checked.change, markdown.code
    commits = (
        f"{code(change.commits.head[:10])} against {code(change.repo.base_branch)} ({code(change.commits.base[:10])})"
    )
    blocks = [
        f"### Bondsmith. {outcome(checked.verdicts)}",
        f"{commits}; config: {code(change.repo.config_source)}.",
        *markdown.user_said(predicate_of(checked).steps[0]),
        *(f"> {code(notice)}" for notice in checked.notices),
        markdown.table(checked.verdicts),
        *(f"{question}:\n\n{markdown.fenced(command)}" for question, command in checked.next_commands.items()),
        *markdown.evidence(checked.verdicts),
    ]
    return markdown.bounded(blocks)
