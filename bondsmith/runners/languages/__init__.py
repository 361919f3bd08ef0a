"""Reads and edits the source of each language, through tree-sitter.

A file with syntax errors is read as far as it can be. `Runner.require_readable` says whether the rest matters.
"""
