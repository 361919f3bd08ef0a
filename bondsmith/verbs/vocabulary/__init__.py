"""The closed vocabulary of Postconditions.

Each `Verb` with a `name`, in any module of this package, is part of it. Its docstring is its entry in the reference.
"""
