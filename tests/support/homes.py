"""Features for a reader, written by the real Driver and Journal. The test plays the supervisor."""

from contextlib import ExitStack

from bondsmith.base.locks import holding
from bondsmith.driver.messages import Noted, Result
from bondsmith.home.journal import Journal
from tests.support.driver import WORKER, World, each_task, step

STEPS = (step("write", worker=WORKER), step("check"))


class ScriptedFeature(World):
    """It is driven from `drive` until `die`."""

    def __init__(self, home, name, *phases, brief="", **more):
        super().__init__(*phases or [each_task(*STEPS)], **more)
        self.state = self.state.but(name=name, plan=self.state.plan.but(brief=brief))
        self.folder, self._lock = home.folder_for(name), ExitStack()
        self.journal = Journal(home, self.folder)
        self.folder.documents().mkdir(parents=True)
        self.journal.save(self.state, [{"type": "feature_created"}])
        self._saved = (0, 0)
        self.saves_each = True

    def send(self, message):
        turn = super().send(message)
        if self.saves_each:
            self.save()
        return turn

    def save(self):
        self.journal.save(self.state, self.events[self._saved[0] :], self.judgements[self._saved[1] :])
        self._saved = (len(self.events), len(self.judgements))

    def finish(self, failing=(), until=lambda effect: False):
        """Runs until it rests, with one write to the disk."""
        self.failing, self.saves_each = set(failing), False
        self.start(until)
        self.save()
        self.saves_each = True
        return self

    def drive(self):
        """Leaves it running, in its first Step with a Worker."""
        self._lock.enter_context(holding(self.folder.path))
        return self.finish(until=lambda effect: hasattr(effect, "budget"))

    def say(self, text="Hello."):
        """One more event from a running Feature."""
        effect = self.pending[0]
        self.send(Result(effect.token, Noted({"type": "said", **self.state.place_of(effect.lane), "text": text})))

    def die(self):
        self._lock.close()
