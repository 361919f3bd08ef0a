"""Keeps what a home learns from its reviews. The rules for that are in `bondsmith.review`; this reads and writes.

`reviews` reads the Findings and decisions of all Features, and keeps those of a deleted one. An accepted lesson goes
into the Knowledge base (`knowledge`), and from there into prompts; `trends` tells whether it helped. An accepted Triage
rule goes to its repo as a pull request (`rule_proposals`).
"""
