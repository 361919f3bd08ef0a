"""Walks the user through a Feature's open Questions."""

import click

from bondsmith.base.errors import BadInput, Exit
from bondsmith.base.text import one_line, plain
from bondsmith.cli.client import ask
from bondsmith.cli.excerpts import code_lines, lane_of
from bondsmith.cli.terminal import paint
from bondsmith.driver.state import State
from bondsmith.facts.decisions import Question
from bondsmith.home.paths import FeatureFolder, Home
from bondsmith.home.state import load_state

CHOICES = ("accept", "reject", "edit", "skip", "quit")
MAX_REASON_LENGTH = 8000


def record(home: Home, folder: FeatureFolder, id: str, answer: str, reason: str) -> None:
    if answer == "edit" and not reason.strip():
        raise BadInput("edit needs your own wording", where=id, fix="add --reason TEXT")
    if len(reason) > MAX_REASON_LENGTH:
        raise BadInput(f"is longer than {MAX_REASON_LENGTH} characters", where="the reason", fix="shorten it")
    state = load_state(home, folder)
    lane = lane_of(state, state.question(id))
    ask(home, "decide", name=folder.name, question=id, answer=answer, reason=reason)
    click.echo(f"{one_line(id)}: {answer}")
    if lane.status != "waiting":
        click.echo(f"No Step waits for this. It counts from the next attempt at {state.step_of(lane).name} on.")


def say_next(home: Home, folder: FeatureFolder) -> Exit:
    state = load_state(home, folder)
    if still_open := state.open_questions:
        _list("\nStill open:", still_open)
        click.echo(f"Next: bondsmith decide {state.name}")
        return Exit.WAITING
    click.echo(f"Next: bondsmith {'attach' if state.status == 'running' else 'resume'} {state.name}")
    return Exit.PASSED


def walk(home: Home, folder: FeatureFolder, id: str | None) -> Exit:
    state = load_state(home, folder)
    questions = [state.question(id)] if id else state.open_questions
    by_rule = [each for each in state.questions.values() if not each.open and each.id not in state.decisions]
    if by_rule and not id:
        _list(f"Decided by a rule. To overrule one: bondsmith decide {state.name} ID", by_rule)
    if not questions:
        click.echo(f"{state.name} has nothing open to decide.")
        return say_next(home, folder) if state.status == "waiting" else Exit.PASSED
    for number, question in enumerate(questions, 1):
        _show(home, state, question, f"[{number}/{len(questions)}]")
        answer, reason = _answer()
        if answer == "quit":
            break
        if answer != "skip":
            record(home, folder, question.id, answer, reason)
    return say_next(home, folder)


def _list(title: str, questions: list[Question]) -> None:
    click.echo(title)
    for question in questions:
        click.echo(f"  {one_line(question.id)}  {one_line(question.summary, 400)}")


def _show(home: Home, state: State, question: Question, position: str) -> None:
    click.echo(f"\n{position} {paint(one_line(question.id), bold=True)}  {one_line(question.summary, 600)}\n")
    for line in plain(question.detail).splitlines():
        click.echo(f"  {line}".rstrip())
    for line in code_lines(home, state, question):
        click.echo(line)


def _answer() -> tuple[str, str]:
    """The end of the input quits, and keeps what was decided before it."""
    try:
        answer = click.prompt(f"\n{', '.join(f'[{each[0]}]{each[1:]}' for each in CHOICES)}", value_proc=_choice)
        if answer == "edit":
            return answer, click.prompt("Your own wording")
    except click.Abort:
        return "quit", ""
    return answer, _optional_reason() if answer == "reject" else ""


def _optional_reason() -> str:
    try:
        return str(click.prompt("Why? (optional)", default="", show_default=False))
    except click.Abort:
        return ""


def _choice(typed: str) -> str:
    for choice in CHOICES:
        if typed.strip().lower() in (choice, choice[0]):
            return choice
    raise click.UsageError(f"type one of: {', '.join(CHOICES)}")
