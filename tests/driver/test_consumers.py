"""Which commit of a library a consumer is judged with, and that no Phase ends and nothing ships until it passes."""

from bondsmith.driver import coverage
from bondsmith.driver.effects import Act, Gather, Launch, Merge
from bondsmith.driver.messages import Sync
from bondsmith.facts.runs import GateRunAndBaseline, RunAndBaseline
from tests.support.driver import WORKER, World, each_task, step, task
from tests.support.facts import run

GREEN = step("green", "committed", worker=WORKER)
BUILD = each_task(GREEN, step("integrate", "gate_pool_pass", action="integrate"))
SHIP = {"name": "ship", "steps": [step("ship", action="ship")]}


class Repos(World):
    """`app` uses `lib`, which uses `core`. A Gate fails where `breaks` says so of its repo and all the commits."""

    def __init__(self, *phases, tasks=None, depends=None):
        super().__init__(*phases, tasks=tasks, repos=("app", "lib", "core"))
        depends = {"app": {"lib": "code"}, "lib": {"core": "code"}} if depends is None else depends
        repos = {name: repo.but(depends=depends.get(name, {})) for name, repo in self.state.plan.repos.items()}
        self.state = self.state.but(plan=self.state.plan.but(repos=repos))
        self.breaks, self.heads, self.used = lambda repo, heads: False, {}, {}

    def usual(self, effect):
        self.heads = effect.scope.libraries.heads if isinstance(effect, Gather) else {}
        return super().usual(effect)

    def fact(self, need):
        if not isinstance(need, GateRunAndBaseline):
            return super().fact(need)
        result = run(code=int(self.breaks(need.repo, self.heads)), tests=None)
        return RunAndBaseline(result.but(used=self.used.get(need.repo, {})))

    def proofs(self):
        """The repo that each Step of the Driver's own was about."""
        return [next(iter(each.scope.commits)) for each in self.judgements if each.attempt.startswith("_branch")]

    def scope_at(self, attempt):
        return next(each.scope for each in self.judgements if attempt in each.attempt)


def test_every_consumer_of_a_changed_repo_is_judged_before_the_phase_ends_and_only_once():
    world = Repos(BUILD, SHIP, tasks=[task("t1", repo="core")])
    world.start()
    assert (world.state.finished, world.proofs()) == (("work",), ["app", "lib"])
    assert world.scope_at("prove.1").libraries.heads == world.state.heads
    world.start()
    assert (world.state.status, world.proofs(), coverage.gaps(world.state)) == ("done", ["app", "lib"], [])


def test_repos_that_use_no_changed_one_are_not_judged():
    world = Repos(BUILD, tasks=[task("t1", repo="app")])
    world.start()
    assert (world.state.status, world.proofs()) == ("done", [])


def test_a_broken_consumer_holds_the_phase_until_a_task_adapts_it():
    world = Repos(BUILD, SHIP, tasks=[task("t1", repo="lib")])
    world.breaks = lambda repo, heads: (repo, heads["app"]) == ("app", "c0")
    assert not world.start(lambda effect: isinstance(effect, Act), through=True)
    assert (world.state.status, world.state.finished) == ("held", ())
    assert world.lane.reason.startswith(f"app has not passed its Gates with lib at {world.state.heads['lib']}. To have")
    assert coverage.gaps(world.state)

    world.tasks.append(task("t2", repo="app"))
    world.resume()
    libraries = world.scope_at("t2/green").libraries
    assert (libraries.before["app"]["lib"], libraries.heads["lib"]) == ("c0", world.state.heads["lib"])
    assert (world.state.status, world.proofs()) == ("done", ["app"])


def test_a_task_keeps_the_library_that_it_began_with_and_the_end_of_the_phase_makes_up_for_that():
    world = Repos(BUILD, tasks=[task("t1", repo="lib"), task("t2", repo="app")])
    slow = world.start(lambda effect: isinstance(effect, Launch) and effect.lane.task == "t2")
    world.pending.remove(slow)
    world.run()
    world.pending.append(slow)
    world.run()
    assert world.scope_at("t2/integrate").libraries.heads["lib"] == "c0"
    assert (world.state.status, world.proofs()) == ("done", ["app"])


def test_a_merge_into_a_branch_that_has_adapted_takes_the_new_library():
    world = Repos(BUILD, tasks=[task("t1", repo="lib"), task("t2", repo="app"), task("t3", "t1", repo="app")])
    slow = world.start(lambda effect: isinstance(effect, Launch) and effect.lane.task == "t2")
    world.pending.remove(slow)
    world.run()
    world.pending.append(slow)
    world.run()
    assert world.scope_at("t2/integrate").libraries.heads["lib"] == world.state.heads["lib"]
    assert (world.state.status, world.proofs()) == ("done", [])


def test_a_task_that_pushes_before_it_is_integrated_waits_for_the_consumers_too():
    world = Repos(each_task(GREEN, step("ship", action="ship")), tasks=[task("t1", repo="lib")])
    world.breaks = lambda repo, heads: repo == "app"
    assert not world.start(lambda effect: isinstance(effect, Act))
    assert world.scope_at("prove.1").libraries.heads["lib"] == world.lane.heads["lib"] != "c0"
    world.breaks = lambda repo, heads: False
    assert world.resume(lambda effect: isinstance(effect, Act))


def test_a_library_that_a_task_adds_to_a_manifest_is_learnt_from_its_runs():
    world = Repos(BUILD, tasks=[task("t1", repo="app"), task("t2", "t1", repo="lib")], depends={})
    world.used = {"app": {"lib": "c0"}}
    world.start()
    assert (world.state.plan.repos["app"].uses, world.proofs()) == (("lib",), ["app"])


def test_sync_merges_a_library_before_its_consumer():
    world = Repos(BUILD, tasks=[task("t1", repo="app")])
    world.start()
    world.send(Sync(tips={"app": "a1", "lib": "l1"}, seen=world.seen))
    assert list(world.run(lambda effect: isinstance(effect, Merge)).lane.commits) == ["lib"]
    world.run()
    assert world.scope_at("sync.1/").libraries.heads["lib"] == world.state.heads["lib"] != "c0"
    assert (world.state.status, world.state.bases["app"], coverage.gaps(world.state)) == ("done", "a1", [])


def test_a_sync_of_the_library_alone_has_the_consumer_judged_again():
    world = Repos(BUILD, tasks=[task("t1", repo="app")])
    world.start()
    world.breaks = lambda repo, heads: repo == "app"
    world.send(Sync(tips={"lib": "l1"}, seen=world.seen))
    world.run()
    assert (world.state.status, world.proofs()) == ("held", ["app"])
