"""Rewrites source so that it says what runs, or so that one function is wrong.

A `Source` (`port`) is one file. It lists its functions, and gives itself back with probes or as a mutant. Each language
has a module here, and a file of `shims/` that goes into the rewritten source. That needs nothing else: it may run in a
process that a test starts with an environment of its own. `languages` finds the class for a path.
"""
