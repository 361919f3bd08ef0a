"""The verb about secrets in commits."""

from bondsmith.facts.needs import Facts, Needs
from bondsmith.facts.secrets import AddedSecrets
from bondsmith.verbs.verb import MAX_FAULTS_SHOWN, Verb
from bondsmith.verbs.verdict import Verdict, to_allow

_ADVICE = (
    "Rewrite those commits without it, as with `git commit --amend` or `git reset --soft`: a later commit that removes "
    "it leaves it in the history. Read a real secret from the environment. A test can build a made-up key as it runs."
)


class NoSecretAdded(Verb):
    """No commit since the base adds a secret, in a file, a file's name or a message.

    The Driver checks this after every Worker that may commit, and before every push, so a Flow need not name it.
    """

    name = "no_secret_added"

    @property
    def added(self) -> AddedSecrets:
        bases = dict.fromkeys(filter(None, (self.commits.base, self.commits.fork)))
        return AddedSecrets(self.repo_name, self.commits.head, tuple(bases))

    def needs(self) -> Needs:
        return () if self.added.commit in self.added.bases else (self.added,)

    def judge(self, facts: Facts) -> Verdict:
        required = "no secret in any commit"
        if not self.needs() or not (places := facts[self.added]):
            return Verdict(holds=True, required=required, found="none")
        more = f" (and {len(places) - 1} more)" if len(places) > 1 else ""
        return Verdict(
            holds=False,
            required=required,
            found=f"a secret at {places[0]}{more}",
            evidence="\n".join([*(f"A secret is at {place}." for place in places[:MAX_FAULTS_SHOWN]), _ADVICE]),
            allow=to_allow(place.id for place in places),
        ).because("other", f"there is a secret at {places[0]}{more}")
