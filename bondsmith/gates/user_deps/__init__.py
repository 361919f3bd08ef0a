"""Lends a tree the dependencies that the user has installed, but never the user's own code."""
