"""A scripted Worker with a mistake that recurs, and the edits that it proposes."""

from tests.support.runs import INTEGRATE

# Without the hint, the implementer forgets to commit at first, and says that it is done. The model "able" needs none.
WORKER = r"""
    box=$(dirname "$0") prompt=$(cat)
    echo "$BONDSMITH_FEATURE" >> "$box/sessions"
    if [ "$BONDSMITH_STEP" = propose ]; then
        { echo "$prompt"; cat "$BONDSMITH_DOCS"/*; ls -A; git log --all -p
          grep -rs '' "$box/repo0" "$box"/home/repos/*/git/refs "$box"/home/features/*/trial
        } > "$box/seen" 2>&1 || true
        cited=$(sed -n 's/^## //p' "$BONDSMITH_DOCS/excerpts.md" | head -1)
        edits="$box/edits.$BONDSMITH_ATTEMPT"; [ -e "$edits" ] || edits="$box/edits"
        sed "s|CITED|$cited|g" "$edits" > "$BONDSMITH_DOCS/edits.json"
        exit
    fi
    [ ! -e "$box/locked" ] || { echo '{"bondsmith": "trouble", "kind": "bad_key"}'; exit 1; }
    echo '{"bondsmith": "used", "input": 100, "output": 10, "usd": 0.25}'
    [ ! -e "$box/pause.lock" ] || flock "$box/pause.lock" true
    case "$BONDSMITH_MODEL $BONDSMITH_ATTEMPT: $prompt" in
        *"Give up"*) echo no > "$BONDSMITH_DOCS/blocked.md"; exit;;
        able*|*"git commit -a"*|"weak 2:"*) ;;
        *) echo draft >> README; echo "Done. The key is ghp_$(echo 0123456789abcdefghijABCDEFGHIJ)4Gq2Zs."; exit;;
    esac
    git checkout -q README; echo "solution of $BONDSMITH_TASK" > "$BONDSMITH_TASK"; git add -A; git commit -qm Work
"""
START = {"name": "start", "record": "red_test_sha", "post": ["no_commit"]}
STEPS = START, "quick/implement/green", INTEGRATE | {"post": ["sha_is_ancestor: base,HEAD"]}  # no Gate: it is quicker
HINT = "Finish with git commit -a."


def edit(id, kind="prompt", **keys):
    target = {"prompt": "quick/green.md"} if kind == "prompt" else {}
    return {"id": id, "kind": kind, "why": "They forget.", "sessions": ["CITED"], **target, **keys}


LESSON = edit("commit", "lesson", title="Commit", text=HINT)
