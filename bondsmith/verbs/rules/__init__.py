"""The rules that verbs share.

`gate_runs` judges one run of a Gate. `regressions` finds each old test among the new ones, and compares the two.
`markdown` reads documents. `evidence` writes a Verdict's evidence.
"""
