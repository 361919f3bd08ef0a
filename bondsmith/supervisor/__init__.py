"""Actors, mailboxes and the socket. Carries out the Driver's effects."""
