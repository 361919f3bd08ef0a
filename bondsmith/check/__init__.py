"""The commands that judge commits with no Feature, Worker or supervisor.

`check` proves a branch that is already written, `verify` repeats what a proof claims, and `setup` and `doctor` try a
repo's Gates. All run in the command's own process, through the `judge`, which gathers the same Facts and asks the same
evaluator as the Driver.
"""
