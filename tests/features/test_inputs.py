"""An input that nothing would read is refused."""

import json

import pytest

from tests.support.repos import make_repo, write
from tests.support.runs import TRIVIAL_GATE, WORK, make_flow
from tests.support.sample_repo import SAVE, init, own_flow, work

TASKS = [{"id": "one", "goal": "Work."}]
GRAPH = json.dumps({"tasks": TASKS})
FILES = {
    **dict.fromkeys(("tasks.json", "plan.json", "Tasks.json", "graph.txt"), GRAPH),
    "list.json": json.dumps(TASKS),
    "tasks.yaml": "tasks: []",
    "blocked.md": "",
    "data.json": '{"tasks": [1]}',
}


@pytest.fixture
def shop(user):
    user.worker("true")
    make_flow(user.folder / "each", [WORK], each="task")
    make_flow(user.folder / "once", [WORK])
    write(repo := make_repo(user.folder / "shop", TRIVIAL_GATE), FILES)
    return repo


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--doc plan.json", "must be named tasks.json"),
        ("--doc Tasks.json", "must be named tasks.json"),
        ("--doc graph.txt", "must be named tasks.json"),
        ("--doc list.json", "must be named tasks.json"),
        ("--doc tasks.yaml", "write it as JSON"),
        ("--doc tasks.json --doc plan.json", "plan.json: the Task graph"),
        ("--doc tasks.json --flow ../once", "runs no Tasks"),
        ("--doc tasks.json --kind refactor", "has Tasks of its own"),
        ("--doc blocked.md", "no Worker is given"),
        ("--issue 1", "does not read an issue"),
        ("--role defualt=script", "did you mean 'default'"),
    ],
)
def test_init_refuses(cli, shop, options, said):
    assert said in cli(f"bondsmith init f --flow ../each --brief Work {options}", shop, 2).err


def test_init_takes_other_data_and_a_graph_that_a_prompt_names(cli, shop):
    write(shop.parent, {"each/prompt.md": "Work."})
    assert "no Worker is shown" in cli("bondsmith init f --flow ../each --brief Work --doc data.json", shop).err
    write(shop.parent, {"each/prompt.md": "Improve plan.json: {{ task.goal }}"})
    assert not cli("bondsmith init g --flow ../each --brief Work --doc plan.json", shop).err


@pytest.mark.slow
def test_a_graph_among_the_documents_and_a_note_for_nobody_are_refused(user):
    own_flow(user, work())
    user.worker(SAVE)
    init(user)
    write(docs := user.home / "features/f/docs", {"graph.json": GRAPH})
    assert "must be named tasks.json" in user.run("implement", "f", code=2).stderr
    (docs / "graph.json").rename(docs / "tasks.json")
    user.run("implement", "f")
    for option in (("--note", "Also this."), ("--no-worker",)):
        assert f"no Step rests that {option[0]}" in user.run("resume", "f", *option, code=2).stderr
