"""One gatherer per kind of Need. Every module of this package is loaded."""
