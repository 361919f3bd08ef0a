"""Flows as data: their contract, where they are found, and their prompts."""
