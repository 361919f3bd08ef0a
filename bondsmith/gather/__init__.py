"""Finds the Facts that verbs need, in git, documents, Gates and forges.

There is one gatherer for each kind of Need, marked with `@gathers`, in any module of this package. `sources.gather`
starts them all at once. A gatherer may build on another's Fact, and each Fact is found once. For the four-way proof,
`split` tells a change's tests from its code, and `mixed_trees` composes the trees that no commit has.

The whole suite runs at HEAD, in `runs`. `reach` works out which tests that run cannot answer for. Only those run in the
four modules that are named for the corners, with `canaries`: tests that must fail. In any doubt a corner runs the whole
suite. Every run is made by `tree_runs`. `gate_files` runs a Gate without the change's edits of its scripts, and
`new_packages` finds the Gates that a config could not have named, before all else.
"""
