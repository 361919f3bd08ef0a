"""The least agent that a user might put behind the `command` Launcher. It talks to the scripted model."""

import json
import os
import subprocess
import sys
from collections import Counter
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

KINDS = {"bash": "command", "read": "read", "write": "edit", "edit": "edit"}
COUNTS = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
}


def report(what, **fields):
    print(json.dumps({"bondsmith": what, **fields}), flush=True)


def ask(turns):
    body, key = json.dumps({"model": "small", "messages": turns}).encode(), os.environ["SCRIPTED_API_KEY"]
    try:
        return json.load(urlopen(Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, {"x-api-key": key})))
    except (HTTPError, HTTPException) as error:
        kind = {401: "bad_key", 429: "rate_limit"}.get(getattr(error, "code", None), "outage")
        report("trouble", kind=kind, message=str(error))
        sys.exit(1)


def act(name, arguments):
    if name == "bash":
        return subprocess.call(arguments["command"], shell=True, stdout=sys.stderr) == 0
    path = Path(arguments["path"])
    text = arguments.get("content") or path.read_text()
    for edit in arguments.get("edits", []):
        text = text.replace(edit["oldText"], edit["newText"])
    if name != "read":
        path.write_text(text)
    return True


def main():
    turns, used = [{"role": "user", "content": sys.stdin.read()}], Counter()
    report("model", name="small")
    while True:
        reply = ask(turns)
        used.update({ours: reply["usage"][theirs] for ours, theirs in COUNTS.items()})
        report("used", **used)
        if (call := reply["content"][-1])["type"] == "text":
            return print(call["text"])
        target = call["input"].get("command") or call["input"]["path"]
        report("action", kind=KINDS[call["name"]], target=target, ok=act(call["name"], call["input"]))
        turns.append({"role": "user", "content": [{"type": "tool_result"}]})


if __name__ == "__main__":
    main()
