"""The rules of review, triage and learning, as pure functions of documents.

Reviewers write Findings (`findings`), and a Worker groups them into Review units. `Triage` decides each unit by the
repo's Triage rules (`rules`), or leaves it to the user. The decisions of past reviews (`history`) are mined for new
rules in `learning`, which offers those to the user as `candidates`, with the lessons that a Worker proposes.
"""
