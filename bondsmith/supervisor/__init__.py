"""The one process of a home that runs Features.

A command sends one request over the socket of the `server`, and `requests` turns it into a message for the Feature's
`actor`. The actor takes its mailbox's messages through the Driver, saves the new state, and only then starts the
effects, whose results come back as messages. The `supervisor` owns the actors, sends `notices`, and leaves when idle.
"""
