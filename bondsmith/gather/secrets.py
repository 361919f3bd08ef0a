"""Gathers the secrets that commits add."""

from bondsmith.base.event_loop import in_thread
from bondsmith.facts.secrets import AddedSecret, AddedSecrets
from bondsmith.gather.sources import Sources, gathers
from bondsmith.git.secrets import added_secrets


@gathers(AddedSecrets)
async def secrets_in_commits(need: AddedSecrets, sources: Sources) -> tuple[AddedSecret, ...]:
    task = sources.scope.task
    by_user = set(sources.scope.allowed).difference(task.may_change_tests if task else ())
    redactor = await in_thread(sources.redactor)
    return await added_secrets(sources.stores[need.repo], need.commit, need.bases, redactor, by_user)
