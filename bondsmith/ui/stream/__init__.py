"""Follows the files of a home, and streams what happens in them.

One `Watch` polls every Feature, with a `Tail` on each event log. `feeds` sends what is new to each client. A client's
`Cursor` is the id of the last event that it got, from which it resumes.
"""
