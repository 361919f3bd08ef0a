"""The edits to a set-up that a Worker may propose.

The list is closed. An edit is no patch: it picks its target from what the Driver has found `Editable`, and has no key
for a Postcondition, a command, a variable, a path, a Launcher or an access. An unknown key is refused.
"""

import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bondsmith.base.errors import nearest
from bondsmith.base.frozen import Frozen, Name
from bondsmith.base.userfiles import parse_json, validate
from bondsmith.facts.scope import digest_of
from bondsmith.review.findings import refuse_duplicate_ids

EDITS = "edits.json"
MAX_EDITS, MAX_TEXT, MAX_MODELS, MAX_CITED = 3, 2000, 4, 50
GateSwitch = Literal["exclusive", "full_runs"]  # turned on, neither asks less of a change


def _visible(text: str) -> str:
    """The user has to see all that they accept."""
    for each in text:
        is_selector = "VARIATION SELECTOR-" in unicodedata.name(each, "") and each != "\N{VARIATION SELECTOR-16}"
        if is_selector or not (each.isprintable() or each in "\n\t" or unicodedata.category(each) == "Zs"):
            raise ValueError(f"has the character U+{ord(each):04X}, which cannot be seen: remove it")
    return text


Words = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_visible)]
Text = Annotated[str, Field(pattern=r"\S", max_length=MAX_TEXT), AfterValidator(_visible)]


class EditablePrompt(Frozen):
    text: str
    file: str  # a relative one is in the home, or in `repo`
    copy_of: str = ""  # the shipped Flow's name, where the user has no copy of it yet
    repo: str = ""  # where `file` is a path in this repo's commits


class EditableRoute(Frozen):
    launcher: str
    models: tuple[str, ...]  # its rungs now; empty for the harness's default
    known: tuple[str, ...]  # the models that the user has run or named for this Launcher
    table: str  # the name of the role's table in the settings
    written: dict[str, object]  # that table


class Editable(Frozen):
    """Only what concerns Workers that change the code: one that reviews it could be made cheap by making it blind."""

    most: int = MAX_EDITS
    prompts: dict[str, EditablePrompt] = Field(default_factory=dict)  # by FLOW/FILE
    lesson_roles: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()  # the ids that are taken
    routes: dict[str, EditableRoute] = Field(default_factory=dict)  # by role
    gates: dict[str, dict[str, tuple[GateSwitch, ...]]] = Field(default_factory=dict)  # by repo and Gate: what is off


class _Edit(Frozen):
    id: Name
    why: Text
    sessions: tuple[str, ...] = Field(min_length=1, max_length=MAX_CITED)

    @property
    def digest(self) -> str:
        """Of what it changes, and not of what is said for it."""
        return digest_of(self.model_dump(exclude={"why", "sessions"}))


def _unknown(what: str, name: str, known: tuple[str, ...]) -> str:
    return f"{name!r} is no {what}: {nearest(name, known) if known else 'there is none'}"


class PromptEdit(_Edit):
    kind: Literal["prompt"]
    prompt: str
    text: Text
    replaces: Words = ""

    @property
    def summary(self) -> str:
        return f"{'change' if self.replaces else 'add to'} the prompt {self.prompt}"

    @property
    def shown(self) -> str:
        lines = (("-", self.replaces), ("+", self.text))
        return "\n".join(f"{sign} {line}" for sign, text in lines for line in text.splitlines())

    def made_to(self, text: str) -> str:
        return text.replace(self.replaces, self.text) if self.replaces else text + self.addition(text)

    def addition(self, text: str) -> str:
        return ("\n" if text.endswith("\n") else "\n\n") + self.text.strip() + "\n"

    def fault_in(self, text: str) -> str:
        if self.replaces and (count := text.count(self.replaces)) != 1:
            return f"the words that it replaces are in {self.prompt} {count} times, and not once"
        if (edited := self.made_to(text)) == text:
            return "it changes nothing"
        if _tags(edited) != _tags(text):
            return "it adds, removes or changes a template's tag: write plain text, with no {{, {% or {#"
        return ""

    def fault(self, editable: Editable) -> str:
        if self.prompt not in editable.prompts:
            return _unknown("prompt that may be edited", self.prompt, tuple(editable.prompts))
        return self.fault_in(editable.prompts[self.prompt].text)


def _tags(template: str) -> list[tuple[str, str]] | None:
    """Returns all of a template but its plain text, as Jinja reads it."""
    from jinja2 import Environment, TemplateSyntaxError  # slow to import

    try:
        return [(kind, value.strip()) for _, kind, value in Environment().lex(template) if kind != "data"]
    except TemplateSyntaxError:
        return None


class LessonEdit(_Edit):
    kind: Literal["lesson"]
    title: Annotated[str, Field(pattern=r"^[^\n]*\S[^\n]*$", max_length=200), AfterValidator(_visible)]
    text: Text
    roles: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return "add a lesson" + (f" for the {' and the '.join(self.roles)}" if self.roles else "")

    @property
    def shown(self) -> str:
        return "\n".join(f"+ {line}" for line in (self.title, *self.text.splitlines()))

    def fault(self, editable: Editable) -> str:
        if not editable.lesson_roles:
            return "no Worker that changes the code is shown lessons"
        if self.id.casefold() in map(str.casefold, editable.lessons):
            return "a lesson has that id already"
        role = next((each for each in self.roles if each not in editable.lesson_roles), None)
        return "" if role is None else _unknown("role that a lesson may be for", role, editable.lesson_roles)


class RouteEdit(_Edit):
    kind: Literal["route"]
    role: str
    models: tuple[str, ...] = Field(min_length=1, max_length=MAX_MODELS)

    @property
    def summary(self) -> str:
        return f"route the role {self.role} to {', then '.join(self.models)}"

    @property
    def shown(self) -> str:
        return ""

    def fault(self, editable: Editable) -> str:
        if not (route := editable.routes.get(self.role)):
            return _unknown("role whose route may be edited", self.role, tuple(editable.routes))
        if self.models == route.models:
            return "it changes nothing"
        model = next((each for each in self.models if each not in route.known), None)
        return "" if model is None else _unknown(f"model that is known for {route.launcher}", model, route.known)


class ConfigEdit(_Edit):
    kind: Literal["config"]
    repo: str
    gate: str
    turn_on: GateSwitch

    @property
    def summary(self) -> str:
        return f"set {self.turn_on} = true for the Gate {self.gate} of {self.repo}"

    @property
    def shown(self) -> str:
        return ""

    def fault(self, editable: Editable) -> str:
        if not (gates := editable.gates.get(self.repo)):
            return _unknown("repo whose config may be edited", self.repo, tuple(editable.gates))
        if self.gate not in gates:
            return _unknown("Gate that may be edited", self.gate, tuple(gates))
        return "" if self.turn_on in gates[self.gate] else "it changes nothing"


Edit = Annotated[PromptEdit | LessonEdit | RouteEdit | ConfigEdit, Field(discriminator="kind")]


class _Edits(Frozen):
    edits: tuple[Edit, ...] = Field(max_length=MAX_EDITS)


def parse_edits(text: str) -> tuple[Edit, ...]:
    edits = validate(_Edits, parse_json(text, EDITS), EDITS).edits
    refuse_duplicate_ids([edit.id.casefold() for edit in edits], EDITS, "edit")
    return edits
