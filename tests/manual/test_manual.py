"""The manual, the help and the errors say only what is true of the product."""

import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest

from bondsmith.base.names import COMMANDS
from bondsmith.cli.main import bondsmith
from bondsmith.config.settings import Settings
from bondsmith.facts.tasks import parse_tasks
from bondsmith.flow.folders import known_flows, shipped_flows
from bondsmith.flow.loading import load_flow
from tests.manual import reference
from tests.support.repos import write

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/*.md"))]
SOURCES = sorted(path for suffix in ("py", "html") for path in ROOT.glob(f"bondsmith/**/*.{suffix}"))
PHASES = {phase.name for flow in known_flows([shipped_flows()]) for phase in load_flow(flow, [shipped_flows()]).phases}


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def printed_commands(path):
    """The words after each `bondsmith`, up to the end of the command."""
    for text in re.findall(r"(?:^|[\s`\"'(])bondsmith ([a-z][^`\n#;|)]*)", path.read_text(), re.MULTILINE):
        if path.suffix == ".md" or not text.startswith("import "):
            yield re.sub(r'"[^"]*"', "TEXT", text).split('"')[0].split("   ")[0].split()


def test_the_reference_is_what_make_docs_writes():
    assert reference.FILE.read_text() == reference.reference()


def test_the_list_of_commands_is_whole():
    assert set(bondsmith.list_commands(None)) == COMMANDS


@pytest.mark.parametrize("paths", [PAGES, SOURCES], ids=["the manual", "help and errors"])
def test_every_printed_command_exists_with_its_options(paths):
    printed = [(path.name, words) for path in paths for words in printed_commands(path)]
    assert len(printed) > 50
    for name, words in printed:
        first, *rest = (word.strip(".,:'[]") for word in words)
        assert first in COMMANDS | PHASES, (name, words)
        command = bondsmith.get_command(None, first)
        if isinstance(command, click.Group) and rest and rest[0].isalpha():
            command = command.commands[rest[0]]
        known = {"--help", *(option for param in command.params for option in param.opts + param.secondary_opts)}
        assert {word.partition("=")[0] for word in rest if re.match(r"--?[a-z]", word)} <= known, (name, words)


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_help_has_examples_that_parse(name):
    examples = re.findall(
        r"^\s+bondsmith (.+?)(?:   .*| [|>].*)?$", bondsmith.get_command(None, name).help, re.MULTILINE
    )
    assert examples
    for example in examples:
        command, (_, *args) = bondsmith.get_command(None, example.split()[0]), shlex.split(example, comments=True)
        if isinstance(command, click.Group) and args and args[0] in command.commands:
            command = command.commands[args.pop(0)]
        command.make_parser(click.Context(command)).parse_args(args)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_manual_s_files_are_accepted(tmp_path):
    write(tmp_path, {"flow.json": block("flows.md", "json"), "red.md": "Test.", "green.md": "Build."})
    assert len(load_flow(str(tmp_path), [shipped_flows()]).phases) == 2
    assert len(parse_tasks(block("getting-started.md", "json"), "tasks.json", ["api", "web"])) == 2
    assert Settings.model_validate(tomllib.loads(block("settings.md", "toml"))).budget.usd == 20


def test_every_setting_is_in_the_manual():
    page = (ROOT / "docs/settings.md").read_text()
    assert [key for key in Settings.model_fields if f"`{key}`" not in page and f"`[{key}]`" not in page] == []


def test_completion_offers_commands_and_features(user):
    assert "_BONDSMITH_COMPLETE" in user.run("completion", "bash").stdout
    (user.home / "features/login").mkdir(parents=True)
    for typed, offered in (("bondsmith resu", "resume"), ("bondsmith implement lo", "login")):
        user.env |= {"_BONDSMITH_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
        assert user.run().stdout.split() == [f"plain,{offered}"]
