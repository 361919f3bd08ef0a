"""Finds the Facts that verbs need, in git, documents, Gates and forges.

There is one gatherer for each kind of Need, marked with `@gathers`, in any module of this package. `sources.gather`
starts them all at once. A gatherer may build on another's Fact, and each Fact is found once. For the four-way proof,
`split` tells a change's tests from its code, `mixed_trees` composes the trees that no commit has, and `four_way` runs
them, with a canary: a test that must fail. `gate_files` runs a Gate without the change's edits of its scripts, and
`new_packages` finds the Gates that a config could not have named, before all else.
"""
