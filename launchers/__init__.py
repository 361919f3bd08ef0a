"""The Launchers that come with Bondsmith, one module per harness.

Each is found through the entry-point group `bondsmith.launchers`, and is written against `bondsmith.workers.port`, as
a third party's would be. `tools` and `trouble` hold what their Readers share. Each `*_access` says what its harness
needs of the sandbox, with the help of `settings` and `clouds`.
"""
