"""The shapes of what users configure, as frozen models that name each mistake.

`settings` is a home's `config.toml`, and has its tables from `routes`, `budget`, `hosts` and `forges`. `repo` is a
repo's `.bondsmith/config.toml`. Nothing here runs a program or asks a server.
"""
