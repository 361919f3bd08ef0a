"""What the pytest and unittest shims share: the report, and which canaries there are."""

import json
import os

RESULTS = os.environ.get("BONDSMITH_RESULTS", os.devnull)
BY_FILES = os.environ.get("BONDSMITH_BY_FILES")  # `part`, `apart`, or empty
with open(os.path.join(os.path.dirname(__file__), "canaries.json")) as file:
    CANARIES, ALONE = json.load(file)


def canaries(verb, swapper=os.environ.get("BONDSMITH_CANARIES")):  # noqa: B008
    """Shows or hides the canaries, where only the runner is to see them."""
    if swapper:
        os.spawnv(os.P_WAIT, swapper, [swapper, verb])


def is_canary(name):
    return any(token in name for token in CANARIES)


# The defaults are bound now, since tests replace `open`, `os` and `json` with fakes.
def append(path, text, open=os.open, write=os.write, close=os.close):
    descriptor = open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    write(descriptor, text.encode())
    close(descriptor)


def write(line, dumps=json.dumps):
    append(RESULTS, dumps(line) + "\n")


def put_off_status(code):
    """Leaves the exit code for the end of the Gate's command, so that the runner can exit with 0 and it goes on."""
    if os.devnull != RESULTS:
        with open(RESULTS + ".status", "a") as file:
            file.write(str(int(code)) + "\n")


def record(file, name, outcome, output=""):
    output = output if len(output) < 4000 else output[:1500] + "\n[...]\n" + output[-2400:]
    write([file, [name] if name else [], outcome, output])
