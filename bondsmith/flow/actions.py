"""The closed set of work that the Driver does itself."""

from dataclasses import dataclass

from bondsmith.flow.schema import Step

INTEGRATE, COMMIT_DOCUMENTS = "integrate", "commit_documents"


@dataclass(frozen=True)
class ActionKind:
    does: str
    writes: tuple[str, ...] = ()
    pushes: bool = False  # it may send the Feature's branch to a remote
    merges: bool = False  # it may change the base branch there


_ISSUE = ("issue.md", "issue.json")
_PULLS = ("pull-requests.json",)
READ_FEEDBACK = "read_feedback"
_ROUND = ("feedback.md", "feedback.json", "revisions.json", "replies.json")
MINED = ("patterns.json", "excerpts.md", "editable.md")
ACTIONS = {
    INTEGRATE: ActionKind("Merges the Task into the Feature's branch, one Task at a time per repo."),
    COMMIT_DOCUMENTS: ActionKind("Commits each document that an `in_repo` of its Step names, at that path."),
    "read_issue": ActionKind("Reads the Feature's issue, with its comments, from the forge.", _ISSUE),
    "file_issue": ActionKind("Files `diagnosis.md` as an issue.", _ISSUE),
    "ship": ActionKind("Pushes the Feature's branch and opens a pull request per repo.", _PULLS, pushes=True),
    "await_ci": ActionKind(
        "Brings the pull requests up to date, and waits until the CI that they expect has ended.", _PULLS, pushes=True
    ),
    "merge": ActionKind(
        "Merges the pull requests, libraries first and else in the graph's order, each at its proven commit.",
        _PULLS,
        pushes=True,
        merges=True,
    ),
    READ_FEEDBACK: ActionKind("Starts a round with the review comments and failed CI that are new.", _ROUND),
    "answer_feedback": ActionKind("Says on each pull request what became of the round's feedback.", ("feedback.json",)),
    "mine_reports": ActionKind("Counts the Findings and decisions of the repos' Features.", ("history.json",)),
    "apply_lessons": ActionKind("Proposes accepted rules as a pull request, and stores accepted lessons."),
    "mine_sessions": ActionKind("Holds out the repos' latest Tasks, and counts the patterns of the others.", MINED),
    "replay_edits": ActionKind("With leave to spend, replays the held-out Tasks unchanged, and with each edit."),
    "apply_edits": ActionKind("Makes the accepted edits in the user's own files, or as pull requests."),
}


def documents_to_commit(step: Step) -> list[str]:
    """Returns the conditions that say which, and where."""
    always = (text for group in step.post if not group.when for text in group.post)
    return [text for text in always if text.partition(":")[0].strip() == "in_repo"]
