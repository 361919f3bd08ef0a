"""The shapes of what users configure, as frozen models that name each mistake.

`settings` is a home's `config.toml`, `repo` is a repo's `.bondsmith/config.toml`, and `budget` is how much may be
spent. Nothing here runs a program or asks a server.
"""
