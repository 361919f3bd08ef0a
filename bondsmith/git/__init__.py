"""Keeps each repo's commits in a store, and gives Workers clones of it that are never trusted.

An `Origin` is the user's checkout or a URL. Its `Store` is a bare repo in the home, which fetches, merges, pushes and
holds the Features' refs. A `Clone` borrows the store's objects. Its `.git` is written anew for each attempt and read
only as data, by `untrusted`: git always runs under the store's config, and checks each object that it copies back.
When a clone is reset, what `own_files` counts as somebody's work goes to a `Keeper`.

The store also has what makes a checkout look like the user's: their tags (`history`), their line ends and
attributes (`conversions`) and `lfs` content. Their other `filters` and their `hooks` run only in a Worker's sandbox.

Objects are read through GitPython in `objects` and `trees`. Those reads block, so async code makes them in a thread.
All else is a git command, run by `command`. `conversions`, `gitdir` and `plumbing` also run on remote hosts.
"""
