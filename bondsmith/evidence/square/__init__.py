"""Splits a change into tests and code, and runs the test Gates on their combinations."""
