"""Runs Gates on trees: a `GateSpec` goes in, and a `GateResult` comes out.

The spec holds all that decides what runs, and its digest is the key in the result `cache`. The `service` answers from
that cache, or else takes a slot on a host, where `run` resets a warm checkout to the tree, runs the Gate and reads its
report. `setup` gives a checkout, or a Worker's clone, what it needs besides the tree: the repo's `[setup]`, and the
dependencies that the user has installed (`user_deps`). `repo_config` reads what a repo keeps in `.bondsmith/`.
"""
