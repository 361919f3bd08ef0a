"""Works out the kind of a change from its diff: whether it may alter the behaviour of what ships.

`change` decides each file. `places` tells from a path that a file is prose, a manifest or otherwise no part of the
product, and `uses` takes that back where shipped code imports or reads it. Source is read into an `outline` by the
module of its language, which sets comments, types and layout aside. `comparison` then compares outlines, with each name
standing for what it is bound to, so that code may move. `other_languages` knows only comments and layout. Whatever
none of them can vouch for counts as behaviour.
"""
