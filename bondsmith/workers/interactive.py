"""A Worker on the user's terminal. The CLI runs it, so there is no Session log, and its record has no figures."""

from dataclasses import replace

from bondsmith.base import atomic
from bondsmith.base.errors import BadInput
from bondsmith.home.sessions import LOG, PROMPT
from bondsmith.hosts.port import Process
from bondsmith.workers.assignment import Assignment
from bondsmith.workers.process import process_for, request_for
from bondsmith.workers.recorder import save_record
from bondsmith.workers.routing import choices
from bondsmith.workers.session import open_session

MAX_PROMPT_ARGUMENT = 100_000  # Linux takes 128 KiB in one argument


async def interactive_process(assignment: Assignment) -> Process:
    """Describes the process. Run it on the terminal, with `inherited` and `env` as its environment."""
    choice = choices(assignment.settings, assignment.routing, assignment.role, assignment.failed, assignment.env)[0]
    if choice.needs(assignment.env) and not choice.path(assignment.env):
        raise choice.missing(assignment.env)
    assignment = await assignment.ready_on(None)
    request = request_for(assignment, choice)
    prompt_file = assignment.docs / f".{PROMPT}"
    atomic.replace(prompt_file, assignment.prompt)
    prompt = assignment.prompt.replace("\0", "")
    if len(prompt.encode(errors="replace")) > MAX_PROMPT_ARGUMENT or prompt.startswith(("-", "@", "/")):
        prompt = f"Read {prompt_file}, and do as it says."
    if (argv := choice.launcher.interactive(request, prompt)) is None:
        fix = f"give [roles.{assignment.role}] another `launcher`"
        raise BadInput("cannot run on a terminal", where=f"the Launcher {choice.name}", fix=fix)
    folder, record = open_session(assignment, choice)
    (folder / LOG).touch()
    save_record(folder, replace(record, state="interactive"))
    process = process_for(assignment, choice, request, None)
    env = {**process.env, "BONDSMITH_PROMPT_FILE": str(prompt_file)}
    return replace(process, argv=tuple(argv), env=env, stdin=b"", timeout=None, silence=None)
