"""Does a triage Step's work with no Worker, where there is nothing to group."""

from contextlib import suppress

from bondsmith.base.errors import BadInput
from bondsmith.driver.effects import Launch
from bondsmith.features.context import Context
from bondsmith.features.unsaved import files_notices
from bondsmith.home.paths import DocumentFolder
from bondsmith.learning.reviews import triage_in
from bondsmith.review.triage import UNITS


def triage(context: Context, effect: Launch) -> list[str]:
    """Writes the Review units, and returns what the user is to be told. Returns nothing if that takes a Worker."""
    documents = DocumentFolder(context.folder, effect.lane.task)
    with suppress(BadInput):  # a report that cannot be read is for the Postconditions to name
        if units := triage_in(documents, effect.scope).evident_units:
            folder = documents.write(UNITS, units)
            replaced = files_notices(folder, f"the Driver replaced {UNITS}, and your version") if folder else []
            return [f"there is nothing to group, so the Driver wrote {UNITS} with no Worker", *replaced]
    return []
