"""Commits documents, such as the spec, so that they ship with the change."""

from bondsmith.base.event_loop import in_thread
from bondsmith.base.events import Heads
from bondsmith.base.text import named
from bondsmith.facts.needs import Document, MissingFact
from bondsmith.features.actions.context import ActionContext, ActionFailed
from bondsmith.gather.sources import fact
from bondsmith.git import filters
from bondsmith.git.trees import FOLDER
from bondsmith.runners.tree import parents


async def run(context: ActionContext) -> Heads:
    """Commits to the Task's repo, or else to the first. Where it has them already, no commit is made."""
    repo, commits = next(iter(context.scope.commits.items()))
    store, head = context.sources.stores[repo], commits.head
    for path in context.to_commit:
        above = [await in_thread(store.entry, head, each) for each in parents(path) if each != "."]
        own = await in_thread(store.entry, head, path)
        if (own and own.mode == FOLDER) or any(each and each.mode != FOLDER for each in above):
            raise ActionFailed(f"{path} cannot be a file of {repo}, since a file or a folder is in its way")
    try:
        texts = {path: await fact(Document(name), context.sources) for path, name in context.to_commit.items()}
        if any(context.redactor.sure_secrets(text.encode()) for text in texts.values()):
            raise ActionFailed(f"one of {named(context.to_commit.values())} holds a secret: take it out")
        tree = await store.compose(head, {path: text.encode() for path, text in texts.items()})
        if tree == await in_thread(store.tree, head):
            return {}
        commit = await store.commit(tree, [head], f"Add {named(texts)}", context.sources.env)
        await filters.refuse_unfiltered(store, commit, [head])
    except MissingFact as gap:
        raise ActionFailed(str(gap)) from None
    return {repo: commit}
