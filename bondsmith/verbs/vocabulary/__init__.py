"""The closed vocabulary of Postconditions. Every `Verb` in a module of this package is part of it."""
