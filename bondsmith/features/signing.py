"""Signs the commits that the Driver takes from a lane's clones."""

from bondsmith.base.events import Heads
from bondsmith.features.workspace import Workspace
from bondsmith.git.command import Env
from bondsmith.git.signing import sign_new_commits


async def signed(workspace: Workspace, heads: Heads, env: Env) -> Heads:
    """Returns what stands in place of these commits, which were collected from the clones."""
    state, found = workspace.state, {}
    for repo, head in heads.items():
        commits = workspace.lane.commits[repo]
        taken = (commits.head, commits.start, commits.base, state.heads[repo], state.bases[repo])
        found[repo] = await sign_new_commits(workspace.clone(repo), head, taken, env)
        if found[repo] != head:
            await workspace.keep(repo, found[repo])
            await workspace.stores[repo].delete_refs(workspace.tip_ref(head))  # or `rm` would take it for lost work
    return found
