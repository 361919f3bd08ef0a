"""Which of a Flow's Postconditions every commit on the Feature's branch has to meet, whoever made it. Pure.

They are those that any honest change meets, such as `tests_kept`, and that the Flow always checks once code is written.
The Driver asks for no more than the Flow does, so a Flow with none has none.
"""

from collections.abc import Iterable, Sequence
from itertools import dropwhile

from bondsmith.flow.schema import Step
from bondsmith.verbs.conditions import parse
from bondsmith.verbs.verb import Param

GATE_POOL = "gate_pool_pass"
WHOLE_PROOF = (GATE_POOL, "old_tests_pass_on_new_code", "tests_kept", "canary_fails")


def proof_conditions(steps: Sequence[Step]) -> tuple[str, ...]:
    """Returns those that these Steps check. What comes before the first edit is about the base, and does not count."""
    written = list(dropwhile(lambda step: not step.edits, steps)) or steps
    always = (step for step in written if not step.when and not step.unless)
    return among(text for step in always for group in step.post if not group.when for text in group.post)


def among(conditions: Iterable[str]) -> tuple[str, ...]:
    """Returns those of the conditions that any honest change from `base` to `HEAD` meets, each in one spelling."""
    found = []
    for condition in map(parse, conditions):
        if (name := condition.verb.of_any_change) and set(condition.args_of(Param.COMMIT)) <= {"base"}:
            found.append(": ".join([name, *condition.args_of(Param.GATE)]))
    return tuple(text for text in dict.fromkeys(found) if GATE_POOL not in found or not _is_part_of_pool(text))


def lacking(wanted: Iterable[str], checked: Sequence[str]) -> tuple[str, ...]:
    """Returns the wanted conditions that do not follow from those that were checked."""
    return tuple(
        text for text in wanted if text not in checked and not (GATE_POOL in checked and _is_part_of_pool(text))
    )


def is_whole(checked: Sequence[str]) -> bool:
    """Whether these conditions are enough to call commits proven."""
    return not lacking(WHOLE_PROOF, checked)


def is_about_head(text: str) -> bool:
    """Whether a condition is about one commit, and not about the change that led to it."""
    return Param.COMMIT not in parse(text).verb.params


def _is_part_of_pool(text: str) -> bool:
    return bool(parse(text).args_of(Param.GATE))
