"""Does a triage Step's work with no Worker, where there is nothing to group."""

from contextlib import suppress

from bondsmith.base.errors import BadInput
from bondsmith.driver.effects import Launch
from bondsmith.features.context import Context
from bondsmith.features.unsaved import files_notices
from bondsmith.flow.schema import Step
from bondsmith.home.paths import DocumentFolder
from bondsmith.learning.reviews import triage_in
from bondsmith.review.triage import UNITS
from bondsmith.verbs.conditions import parse

_GROUPED = "findings_grouped"
_MET_BY_ANY_TRIAGE = (_GROUPED, "decisions_derived", "units_decided", "no_commit")


def only_triages(step: Step) -> bool:
    """Whether all that the Step asks of its Worker is to group the Findings."""
    conditions = [parse(text) for group in step.post for text in group.post]
    verbs = {each.verb.name for each in conditions if (each.verb.name, each.args) != ("non_empty", (UNITS,))}
    is_alone = step.read_only and len(step.all_workers) == 1 and not step.all_workers[0].interactive
    return is_alone and set(step.documents) == {UNITS} and _GROUPED in verbs and verbs.issubset(_MET_BY_ANY_TRIAGE)


def triage(context: Context, effect: Launch) -> list[str]:
    """Writes the Review units, and returns what the user is to be told. Returns nothing if that takes a Worker."""
    documents = DocumentFolder(context.folder, effect.lane.task)
    with suppress(BadInput):  # a report that cannot be read is for the Postconditions to name
        if units := triage_in(documents, effect.scope).evident_units:
            folder = documents.write(UNITS, units)
            replaced = files_notices(folder, f"the Driver replaced {UNITS}, and your version") if folder else []
            return [f"there is nothing to group, so the Driver wrote {UNITS} with no Worker", *replaced]
    return []
