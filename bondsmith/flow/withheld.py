"""Which Step of a Flow adds the tests that another has withheld. Pure."""

from bondsmith.flow.schema import Group, Step
from bondsmith.verbs.vocabulary.withheld import WithheldTestsPass


def is_about_withheld(condition: str) -> bool:
    return condition.partition(":")[0].strip() == WithheldTestsPass.name


def adds_withheld(step: Step) -> bool:
    conditions = (text for group in step.post for text in group.post)
    return not (step.action or step.read_only or step.withholds) and any(map(is_about_withheld, conditions))


def with_withheld_judged(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Has a later Step judge what each Step withholds, as in a Flow that only borrows its tester's Step.

    That is the first with no work after the code is written, or else the one that writes it. Where no Step writes any
    code, there is nobody to withhold a test from.
    """
    found = list(steps)
    for index in (index for index, step in enumerate(steps) if step.withholds):
        if any(map(adds_withheld, found[index + 1 :])):
            continue
        always = [at for at in range(index + 1, len(steps)) if steps[at].when in ((), steps[index].when)]
        writing = [at for at in always if steps[at].edits and not (steps[at].unless or steps[at].withholds)]
        if not writing:
            found[index] = steps[index].but(withholds=False)
            continue
        later = (at for at in always if at > writing[0] and not (steps[at].unless or steps[at].read_only))
        at = next((at for at in later if not (steps[at].all_workers or steps[at].action)), writing[0])
        found[at] = found[at].but(post=(*found[at].post, Group(post=(WithheldTestsPass.name,))))
    return tuple(found)
