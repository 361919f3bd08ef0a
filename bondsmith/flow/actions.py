"""The closed set of work that the Driver does itself."""

from dataclasses import dataclass

INTEGRATE = "integrate"


@dataclass(frozen=True)
class ActionKind:
    does: str
    writes: tuple[str, ...] = ()


ACTIONS = {
    INTEGRATE: ActionKind("Merges the Task into the Feature's branch, one Task at a time per repo."),
    "read_issue": ActionKind("Reads the Feature's issue, with its comments, from the forge.", ("issue.md",)),
    "file_issue": ActionKind("Files `diagnosis.md` as an issue.", ("issue.md",)),
    "ship": ActionKind("Pushes the Feature's branch and opens a pull request per repo.", ("pull-requests.json",)),
    "merge": ActionKind("Merges the pull requests in the graph's order, each pinned to its proven commit."),
    "read_feedback": ActionKind("Reads new review comments and failed CI.", ("feedback.md",)),
    "mine_reports": ActionKind("Counts the Findings and decisions of the repos' Features.", ("history.json",)),
    "apply_lessons": ActionKind("Proposes accepted rules as a pull request, and stores accepted lessons."),
}
