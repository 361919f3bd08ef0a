"""Reads which packages a repo provides and requires, and says what makes one repo import another's from its tree.

There is one `Ecosystem` for each of Python, npm, Go and Cargo, as `port` describes it. `manifests` asks them all.
Nothing here touches a disk: the result is files, links and variables, which `gates.beside` puts in place.
"""
