"""Creates Features, and carries out the effects that their Drivers ask for.

`create` makes a Feature, with the Flow and the repos' config that `pin` reads. `effects` takes one effect to its
outcome: it gathers Facts, merges, runs one of the `actions`, or has `run_workers` start a Step's Workers, each with its
`prompt` and `documents`, in the clones of a `workspace`. Nothing here changes a state: outcomes go back to the Driver.

`unsaved` knows what a Feature holds that exists nowhere else, for resets, `gc` and `rm`.
"""
