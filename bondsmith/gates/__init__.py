"""Runs Gates on trees: a `GateSpec` goes in, and a `GateResult` comes out.

The spec holds all that decides what runs, and its digest is the key in the result `cache`. The `service` answers from
that cache while the Gate's `inputs` outside the tree are as they were. Otherwise it takes a slot on a host and a turn
among the runs there, and `run` has a warm `checkout` reset to the tree, runs the Gate and reads its report. `lineage`
says whose set-up and caches that checkout may hold. `setup` gives a checkout, or a Worker's clone, what it needs
besides the tree: the repo's `[setup]`, and the dependencies that the user has installed (`user_deps`). `repo_config`
reads what a repo keeps in `.bondsmith/`.

`used` finds the other repos that a tree gets, `library_planner` works out what that takes, and `libraries` does it.
"""
