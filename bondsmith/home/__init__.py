"""The files of a home.

`paths` says where each one is. A Feature's `journal` is the only writer of its `state.json` and `events.jsonl`. The
state is `sealed`, so that an edit shows, and carries a `summary`, so that a reader needs no Driver. `migrations` opens
the states of earlier releases. All but `journal`, `state` and `summary` use only the standard library, so that `status`
starts quickly.
"""
