"""The data that verbs judge, and the Needs by which they ask for it. Pure.

A `Need[T]` is a frozen value that names one Fact of type `T`, such as a document's text or a Gate's run on a commit.
`Facts` maps Needs to what was found, and raises `MissingFact` for the rest. A `Scope` says what a Step's conditions
are about: its repos, its commits, its Task and what the user has allowed.
"""
