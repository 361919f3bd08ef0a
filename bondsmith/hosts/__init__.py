"""Runs a process here or elsewhere, confined, in a bounded number of slots."""
