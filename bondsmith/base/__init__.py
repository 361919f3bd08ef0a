"""What every package may use: errors, names, events, text, and the safe handling of files and secrets.

Nothing here knows about Flows, Gates or Workers. `frozen` and `userfiles` need pydantic. The rest import only the
standard library, so that commands that only read start quickly, and some also run on remote hosts.
"""
