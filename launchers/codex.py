"""Starts Codex, and reads the output of `codex exec --json`."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bondsmith.workers.port import (
    Access,
    Began,
    Ended,
    Event,
    Finished,
    HarnessFolder,
    Launcher,
    Model,
    Reader,
    Report,
    Request,
    Resumed,
    Said,
    SessionId,
    Used,
)

from .codex_access import SESSIONS, CodexAccess
from .session_files import find, lines_from
from .trouble import trouble_from

MAX_UNWRAPPED = 20_000
_WRAPPED = re.compile(r"\S*sh -l?c ")
_READ = re.compile(
    r"""(?:cat(?: -n)?|nl -ba|(?:head|tail)(?: -n ?\d+| -\d+)?|sed -n ['"]?[\d,]+p['"]?) (\w[\w./-]*|[./][\w./-]+)"""
)
# Memory would pass from one Worker to the next, apps lead to the user's mail and files, and the rest is only traffic.
_TURNED_OFF = "features.memories features.apps features.plugins analytics.enabled check_for_update_on_startup"
_CHOOSES_SANDBOX = ("-s", "--sandbox", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox")


class Rollout:
    """Codex's own file about a session. The stream never names the model, and has tokens only after a good end."""

    def __init__(self, folders: Sequence[Path], thread: str) -> None:
        self._folders, self._pattern = folders, f"*/*/*/rollout-*-{thread}.jsonl"
        self._path: Path | None = None
        self._offset = 0

    def new_reports(self) -> Iterator[Report]:
        self._path = self._path or find(self._folders, self._pattern)
        for line in lines_from(self._path, self._offset) if self._path else ():
            self._offset += len(line)
            if re.search(rb'"type":"(turn_context|token_usage_record)"', line[:200]) and line.endswith(b"\n"):
                entry = json.loads(line)["payload"]
                yield _used(entry["thread_token_usage"]) if "usage" in entry else Model(entry["model"])


class CodexReader(Reader):
    def __init__(self, folders: Sequence[Path], before: Used) -> None:
        self._before = before  # Codex's totals are those of the whole thread
        self._folders = folders  # in one of which Codex keeps its sessions
        self._rollout: Rollout | None = None
        self._running: set[str] = set()

    def event(self, event: Event) -> Iterator[Report]:
        match event["type"]:
            case "thread.started" if self._folders:
                yield (session := SessionId(event["thread_id"]))
                self._rollout = Rollout(self._folders, session.id)
            case "item.started" | "item.completed" if event["item"]["type"] == "agent_message":
                yield Said(event["item"]["text"])
            case "item.started" | "item.completed":
                yield from self._item(event["item"], ended=event["type"] == "item.completed")
                yield from self._from_rollout()
            case "error":
                retrying = event["message"].startswith("Reconnecting")
                cause = re.sub(r"^Reconnecting\.* [\d/]+ \((.*)\)$", r"\1", event["message"])
                yield trouble_from(cause, otherwise="outage" if retrying else "failed", retrying=retrying)
            case "turn.failed":
                yield trouble_from(event["error"]["message"])
            case "turn.completed":
                yield from (Finished(), _used(event["usage"]) - self._before)
                yield from (report for report in self._from_rollout() if isinstance(report, Model))
                self._rollout = None

    def close(self, errors: str) -> Iterator[Report]:
        return self._from_rollout()

    def _from_rollout(self) -> Iterator[Report]:
        for report in self._rollout.new_reports() if self._rollout else ():
            yield report - self._before if isinstance(report, Used) else report

    def _item(self, item: Event, *, ended: bool) -> Iterator[Report]:
        if item["id"] not in self._running:
            yield from _actions(item)
        self._running.add(item["id"])
        if ended:
            self._running.remove(item["id"])
            yield Ended(item["id"], item.get("status", "completed") == "completed" and not item.get("exit_code"))


def _actions(item: Event) -> Iterator[Began]:
    match item["type"]:
        case "command_execution":
            command = _unwrapped(item["command"])
            read = _READ.fullmatch(command)  # Codex has no tool for reading but its shell
            yield Began(item["id"], "read", read[1]) if read else Began(item["id"], "command", command)
        case "file_change":
            yield from (Began(item["id"], "edit", change["path"]) for change in item["changes"])
        case "mcp_tool_call":
            yield Began(item["id"], "other", f"{item['server']} {item['tool']}")
        case "web_search":
            yield Began(item["id"], "other", f"web_search {item.get('query', '')}".strip())


def _unwrapped(command: str) -> str:
    try:
        words = shlex.split(command) if _WRAPPED.match(command) and len(command) <= MAX_UNWRAPPED else []
    except ValueError:
        return command
    return words[2] if len(words) == 3 else command


def _used(usage: Event) -> Used:
    read, written = usage.get("cached_input_tokens"), usage.get("cache_write_input_tokens")
    return Used(max(usage["input_tokens"] - (read or 0) - (written or 0), 0), usage["output_tokens"], read, written)


class Codex(Launcher):
    program = "codex"
    install = "npm install -g @openai/codex"
    login = "run `codex login`, with its login in a file and no keyring, or set the key that its model provider names"
    reports_cost = False

    def command(self, request: Request) -> Sequence[str]:
        # Its own sandbox shuts out the registries, which builds need, and drops failed commands from the stream.
        options = _options(request, sandbox="danger-full-access")
        resumed = ["resume", request.resumed.id] if request.resumed else []
        return [request.program, "exec", "--json", "--skip-git-repo-check", *options, *resumed, "-"]

    def resumable(self, request: Request, session: str) -> Resumed | None:
        reports = Rollout(_session_folders(request), session).new_reports()
        totals = [each for each in reports if isinstance(each, Used)]
        return Resumed(session, totals[-1]) if totals else None

    def interactive(self, request: Request, prompt: str) -> Sequence[str]:
        return [request.program, "--no-daemon", *_options(request, sandbox="workspace-write"), prompt]

    def reader(self, request: Request) -> Reader:
        return CodexReader(_session_folders(request), request.resumed.used if request.resumed else Used())

    def settings_files(self, request: Request) -> Sequence[str]:
        return CodexAccess(request).settings_files()

    def access(self, request: Request) -> Access:
        return CodexAccess(request).provider().access

    def folder(self, request: Request) -> HarnessFolder:
        return CodexAccess(request).folder()

    def billing(self, request: Request) -> str | None:
        config, login = _folder(request.env) / "config.toml", _folder(request.env) / "auth.json"
        settings = tomllib.loads(config.read_text(encoding="utf-8")) if config.is_file() else {}
        provider = settings.get("model_providers", {}).get(settings.get("model_provider"))
        if provider and not provider.get("requires_openai_auth"):
            if key := provider.get("env_key"):
                return f"a key ({key})" if request.env.get(key) else None
            return f"the provider {settings['model_provider']}"
        if request.env.get("CODEX_API_KEY"):
            return "a key (CODEX_API_KEY)"
        if login.is_file():
            return "a subscription" if json.loads(login.read_bytes()).get("tokens") else "a key (from `codex login`)"
        return None if settings.get("cli_auth_credentials_store", "file") == "file" else "the login in the keyring"


def _options(request: Request, sandbox: str) -> list[str]:
    # In Codex's sandbox a clone's .git is read-only unless it is named. A login shell would reset PATH.
    gits = [f"{folder}/.git" for folder in request.folders if Path(folder, ".git").is_dir()]
    folders = [word for folder in (*request.folders, *gits) for word in ("--add-dir", folder)]
    model = ["--model", request.model] if request.model else []
    chosen = any(arg.partition("=")[0] in _CHOOSES_SANDBOX for arg in request.args)
    sandboxing = [] if chosen else ["--sandbox", sandbox]
    off = [word for key in ("allow_login_shell", *_TURNED_OFF.split()) for word in ("-c", f"{key}=false")]
    return [*sandboxing, *folders, *off, *model, *request.args]


def _session_folders(request: Request) -> list[Path]:
    sandboxed = [Path(request.scratch)] if request.scratch else []
    return [*sandboxed, _folder(request.env) / SESSIONS] if request.local else []


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env.get("HOME", "~"), ".codex")).expanduser()
