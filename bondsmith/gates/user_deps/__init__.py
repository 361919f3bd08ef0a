"""Lets a tree use the dependencies that the user has installed, but never the user's own code.

`links` finds them among the untracked files of the user's checkout, and on PATH. A `node_modules` becomes a folder of
links, and a virtual environment gets a stand-in. `redirect` runs in the tree's Python, and turns each import that an
editable install would take from the user's checkout to the tree.

Compiled extensions are the user's code too. `native` reads their sources in a tree, `extensions` decides whether the
user's builds are of those same sources, and if not, `build_in_place` runs as part of the set-up.
"""
