"""What readers show of a home, worked out once for the CLI and the dashboard.

A view is typed data, built from a home's files. It needs no supervisor and changes nothing. `status` reads a Feature's
sealed state and its events, and `steps` folds those events into a row per Step. `next_commands` says what to run from
there. `cost` adds up the Session records. The TypedDicts are what `--json` prints, so a key is never removed. To keep
`bondsmith status` quick, these modules import only the standard library, `base`, `home` and
`verbs.outcome`.
"""
