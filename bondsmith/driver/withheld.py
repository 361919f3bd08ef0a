"""Keeps track of a lane's withheld tests, and of who may have seen them.

They lie in a folder that only the tester is given. Whatever is in git's objects, every Worker can read, and code that
runs beside a test can print it. So they enter git, and run, only once the rest of the proof holds without them. If the
Step then fails, all of them count as revealed: the lane goes back to the tester, who gets an empty folder.
"""

from collections.abc import Sequence

from bondsmith.driver.effects import Changes
from bondsmith.driver.messages import AddedWithheld
from bondsmith.driver.state import Lane, Stage, State, Withholding
from bondsmith.facts.needs import Facts
from bondsmith.facts.scope import Commits
from bondsmith.facts.withheld import WithheldFiles
from bondsmith.flow.evaluation import unjudged
from bondsmith.flow.schema import Step
from bondsmith.flow.withheld import adds_withheld, is_about_withheld
from bondsmith.verbs.verdict import Verdict
from bondsmith.verbs.vocabulary.withheld import SomeWithheld, WithheldOnlyAdds


def entered(changes: Changes, lane: Lane, step: Step) -> Lane:
    """Gives a Step that withholds its folder: the one that the lane has, unless that has reached git."""
    if not step.withholds or (lane.withholding and not lane.withholding.exposed):
        return lane

    def revealed(commits: Commits) -> Commits:
        files = commits.withheld.files if commits.withheld else ()
        return commits.but(withheld=None, revealed=(*commits.revealed, *files))

    withholding = Withholding(step=step.name, folder=changes.next_number(), is_owed=bool(lane.withholding))
    return lane.but(withholding=withholding, commits={repo: revealed(each) for repo, each in lane.commits.items()})


def conditions(step: Step, lane: Lane) -> tuple[str, ...]:
    """Returns what the folder must meet. No Step is held for want of new ones: there may be no other inputs."""
    if not (step.withholds and lane.withholding) or lane.attempt.about:
        return ()
    has_another = lane.attempt.on_failure == "retry" and lane.failures.get(step.name, 0) + 1 < step.attempts
    return (WithheldOnlyAdds.name, *([SomeWithheld.name] if lane.withholding.is_owed and has_another else []))


def checked(lane: Lane, step: Step, verdicts: Sequence[Verdict], facts: Facts) -> Lane:
    """Notes what those conditions have found."""
    if not (lane.withholding and conditions(step, lane)):
        return lane
    withholding = lane.withholding.but(is_owed=False)
    if all(verdict.holds for verdict in verdicts):
        left = [facts[WithheldFiles(repo, head)] for repo, head in lane.heads.items()]
        withholding = withholding.but(has_files=any(each.tests or each.data for each in left))
    return lane.but(withholding=withholding)


def launched(lane: Lane, step: Step) -> Lane:
    """Notes that a Worker that may change the code can read those that have reached git."""
    if not (step.edits and lane.withholding and lane.withholding.exposed):
        return lane
    commits = {
        repo: each.but(withheld=each.withheld and each.withheld.but(seen=True)) for repo, each in lane.commits.items()
    }
    return lane.but(withholding=lane.withholding.but(seen=True), commits=commits)


def are_due(state: State, lane: Lane) -> bool:
    """Whether the lane is being judged without withheld tests that its Step is to add."""
    is_waiting = bool(lane.withholding and lane.withholding.has_files and not lane.withholding.added)
    is_asked = adds_withheld(state.step_of(lane)) and any(map(is_about_withheld, unjudged(lane.attempt.chosen)))
    return is_waiting and is_asked and lane.stage is Stage.POST and not lane.attempt.about


def not_yet_judged(state: State, lane: Lane, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Returns the verdicts that hold only since the withheld tests have not been added."""
    holding = [each for each in verdicts if each.holds and is_about_withheld(each.condition)]
    return holding if holding and are_due(state, lane) else []


def added(changes: Changes, lane: Lane, result: AddedWithheld) -> Lane:
    """Moves the lane to the commits that have them, to be judged again."""
    assert lane.withholding
    commits = dict(lane.commits)
    for repo, tests in result.by_repo.items():
        commits[repo] = commits[repo].but(head=tests.commit, withheld=tests.but(seen=lane.withholding.seen))
    return lane.but(commits=commits, withholding=lane.withholding.but(added=True), lineage=changes.next_number())


def revealed_to(lane: Lane, step: Step) -> str:
    """Names the Step to go back to, if this one has failed with withheld tests that no implementer has seen."""
    is_unseen = any(each.withheld and not each.withheld.seen for each in lane.commits.values())
    return lane.withholding.step if lane.withholding and is_unseen and adds_withheld(step) else ""
