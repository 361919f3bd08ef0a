"""Gathers Facts from git, Gates and test reports."""
