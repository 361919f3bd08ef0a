"""Findings, triage and learning. Pure."""
