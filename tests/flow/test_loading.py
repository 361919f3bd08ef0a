import codecs
import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bondsmith.base.errors import BadInput
from bondsmith.base.text import quoted
from bondsmith.base.userfiles import Mistakes
from bondsmith.flow.folders import known_flows, search_path, shipped_flows
from bondsmith.flow.loading import load_flow
from bondsmith.flow.prompts import Prompts
from bondsmith.flow.schema import FlowFile
from bondsmith.verbs.conditions import parse, vocabulary
from tests.support.repos import write

STEP = {"name": "s", "post": ["no_commit"]}


@pytest.fixture
def flows(tmp_path):
    def make(name, *phases, files=None, place="home"):
        folder = tmp_path / ("repo/.bondsmith/flows" if place == "repo" else place) / name
        write(folder, {"flow.json": json.dumps({"format": 1, "name": name, "phases": phases}), **(files or {})})
        return folder

    make.load = lambda name: load_flow(str(name), search_path(tmp_path / "home", [tmp_path / "repo"]))
    return make


def phase(*steps, **more):
    return {"name": "p", "steps": steps, **more}


def mistakes(flows, *phases, files=None):
    with pytest.raises(Mistakes) as caught:
        flows.load(flows("mine", *phases, files=files))
    return [(each.place, each.what, each.fix) for each in caught.value.mistakes]


@pytest.mark.parametrize("name", known_flows([shipped_flows()]))
def test_a_shipped_flow_loads_and_fits_the_schema(flows, name):
    assert flows.load(name).name == name
    jsonschema.validate(json.loads((shipped_flows() / name / "flow.json").read_text()), FlowFile.model_json_schema())


def test_every_mistake_is_reported_at_once_with_its_place_and_the_nearest_word(flows):
    found = mistakes(
        flows,
        phase(
            {
                "name": "red",
                "worker": {"prompt": "red.md"},
                "record": "red_sha",
                "atempts": 2,
                "post": ["exit_zro: role:test"],
            },
            {"name": "green", "worker": {"prompt": "gren.md"}, "writes": ["notes.md"], "post": ["non_empty: note.md"]},
            {"name": "prove", "retry_from": "gren", "post": ["sha_is_ancestor: red_sh,HEAD"]},
            {"name": "merge", "action": "integrat"},
        ),
        "quick/implment",
        files={"red.md": "Do it.\n{{ breif }} {{ task.gaol }}", "green.md": "Go."},
    )
    assert {(place, fix) for place, _, fix in found} == {
        ("phases[0].steps[0].atempts", "did you mean 'attempts'?"),
        ("phases[0].steps[0].post[0]", "did you mean 'exit_zero'?"),
        ("line 2", "did you mean 'brief'?"),
        ("line 2", "did you mean 'goal'?"),
        ("phases[0].steps[1].worker.prompt", "did you mean 'green.md'?"),
        ("phases[0].steps[1].post[0]", "did you mean 'notes.md'?"),
        ("phases[0].steps[2].retry_from", "did you mean 'green'?"),
        ("phases[0].steps[2].post[0]", "did you mean 'red_sha'?"),
        ("phases[0].steps[3]", 'add "post": [...]'),
        ("phases[0].steps[3].action", "did you mean 'integrate'?"),
        ("phases[1]", "did you mean 'implement'?"),
    }


@pytest.mark.parametrize(
    ("phases", "what"),
    [
        ([phase(STEP, STEP)], "a second Step"),
        ([phase(STEP), phase(STEP)], "a second Phase"),
        ([phase(STEP | {"post": ["sha_recorded"]})], "no earlier Step records"),
        ([phase(STEP | {"record": "x", "pre": "sha_recorded: x"})], "no earlier Step records 'x'"),
        (
            [
                phase(STEP | {"record": "x"}, each="task"),
                {"name": "q", "steps": [STEP | {"post": ["sha_recorded: x"]}]},
            ],
            "records 'x'",
        ),
        ([phase(STEP | {"record": "HEAD"})], "always known"),
        ([phase(STEP | {"action": "integrate"})], "integrate merges a Task"),
        ([phase(STEP | {"action": "ship", "worker": {"prompt": "p.md"}})], "at most one piece of work"),
        ([phase(STEP | {"workers": [{"prompt": "p.md", "name": n} for n in "ab"]})], "cannot change the code"),
        ([phase(STEP | {"worker": {"prompt": "../p.md"}})], "outside the Flow's folder"),
        ([phase(STEP | {"worker": {"prompt": "bad.md"}})], "expected token"),
        ([phase(STEP | {"writes": ["../x"]})], "no document name"),
        ([phase(STEP | {"attempts": 0})], "does not fit"),
        ([phase(STEP | {"post": ["exit_zero: test"]})], "is not role:ROLE or gate:NAME"),
        ([phase(STEP | {"post": ["gt: 1"]})], "does not take 1 argument"),
        ([phase(STEP, 7)], "is not a table"),
        (["mine/p"], "leads back to itself"),
        ([phase("mine/p")], "leads back to itself"),
        ([phase("quick/implement/prove")], "no earlier Step"),
        (["quick"], "names no Phase"),
        ([], "does not fit"),
    ],
)
def test_mistakes(flows, phases, what):
    assert any(what in found for _, found, _ in mistakes(flows, *phases, files={"p.md": "Go.", "bad.md": "{{ a b }}"}))


def test_the_repo_comes_before_the_home_and_a_flow_can_use_the_one_that_it_shadows(flows):
    flows("quick", phase(STEP), "quick/implement")
    assert [each.name for each in flows.load("quick").phases] == ["p", "implement"]
    flows("quick", phase(STEP | {"name": "theirs"}), place="repo")
    assert [each.name for each in flows.load("quick").steps] == ["theirs"]


def test_a_borrowed_step_keeps_the_prompts_of_its_own_folder(flows):
    worker = STEP | {"worker": {"prompt": "p.md"}}
    flows("other", phase(worker), files={"p.md": '{% include "part.md" %}', "part.md": "Theirs, {{ feature }}"})
    flow = flows.load(flows("mine", phase("other/p/s", worker | {"name": "t"}), files={"p.md": "Mine"}))
    assert [Prompts(flow.prompts).render(each.worker.prompt, {"feature": "f"}) for each in flow.steps] == [
        "Theirs, f",
        "Mine",
    ]


def test_a_step_that_writes_the_task_graph_cannot_escape_the_user_s_approval(flows):
    planning = {"name": "plan", "steps": [STEP | {"worker": {"prompt": "p.md"}, "writes": ["tasks.json"]}]}
    flow = flows.load(flows("mine", planning, "quick/implement", files={"p.md": "Plan."}))
    assert flow.steps[0].post[-1].post == ("plan_approved: tasks.json",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_flow_as_another_editor_saves_it(flows, encoding):
    folder = flows("mine", phase(STEP | {"worker": {"prompt": "мой план.md"}}), files={"мой план.md": "Один\nдва\n"})
    clean = flows.load(folder)
    for file in folder.iterdir():
        file.write_bytes(codecs.encode(file.read_text().replace("\n", "\r\n"), encoding))
    assert flows.load(folder) == clean


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ('{"format": 1,}', "trailing comma"),
        ("// x\n{}", "no comments"),
        ('{"format": 2}', "upgrade"),
        ("[]", "not a table"),
        ("```json\n{}\n```", "Markdown fence"),
        ("{\u201cformat\u201d: 1}", "curly quote"),
        ("[" * 10**5, "too deeply"),
    ],
    ids=lambda value: value[:14],
)
def test_a_file_that_is_no_flow(flows, text, said):
    with pytest.raises(BadInput, match=f"(?s)flow.json.*{said}"):
        flows.load(flows("mine", files={"flow.json": text}))


def test_a_variable_s_value_is_never_a_template_and_a_prompt_cannot_reach_python():
    prompts = Prompts({"0-f/a": "{{ brief }}", "0-f/b": "{{ brief.__class__.__mro__ }}"})
    assert prompts.render("0-f/a", {"brief": "{{ 6 * 7 }} $(id)"}) == "{{ 6 * 7 }} $(id)"
    with pytest.raises(BadInput, match="unsafe"):
        prompts.render("0-f/b", {"brief": ""})


@given(st.text("`a\n"))
def test_quoted_text_cannot_close_its_fence(text):
    opening, *inside, closing = quoted(text).split("\n")
    assert opening == f"{closing}text" and closing not in "\n".join(inside)


@given(
    st.sampled_from(sorted(vocabulary())) | st.text(),
    st.lists(st.sampled_from(["HEAD", "role:x", " ", ":"]) | st.text(), max_size=3),
)
def test_any_condition_parses_or_is_bad_input(verb, args):
    try:
        condition = parse(f"{verb}: {','.join(args)}")
    except BadInput as error:
        assert error.fix
    else:
        assert len(condition.args) <= len(condition.verb.params)


@pytest.mark.parametrize(
    "later, judged_at",
    [(["green", "proof"], ["proof"]), (["green"], ["green"]), (["green", "prove", "proof"], ["prove"]), ([], [])],
)
def test_a_flow_that_borrows_a_step_that_withholds_has_those_tests_judged(flows, later, judged_at):
    steps = [STEP | {"name": name} if name == "proof" else f"quick/implement/{name}" for name in ("red", *later)]
    red, *others = flows.load(flows("mine", phase(*steps, each="task"))).steps
    judging = [step.name for step in others if any("withheld_tests_pass" in group.post for group in step.post)]
    assert (red.withholds, judging) == (bool(later), judged_at)


def test_only_a_worker_that_commits_can_withhold(flows):
    ((place, what, _),) = mistakes(flows, phase(STEP | {"withholds": True}))
    assert place.endswith("withholds") and "can withhold" in what
