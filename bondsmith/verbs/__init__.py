"""The vocabulary of Postconditions, and the rules behind it. Pure.

`conditions` parses a text such as `exit_zero: role:test` into a `Verb` for each repo. The verb names the Facts that it
needs, `bondsmith.gather` finds them, and the verb judges them to a `Verdict`. A missing Fact fails. The verbs are in
`vocabulary`, and what several of them share is in `rules`.
"""
