"""The rules that verbs share.

`gate_passed` and `expected_failure` judge one run of a Gate. `matching` finds each old test among the new ones, and
`regressions` compares the two. `markdown` reads documents. `diffs` and `formatting` write a Verdict's evidence.
"""
