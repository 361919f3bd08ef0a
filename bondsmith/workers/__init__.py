"""The Launcher port, and the running of a Worker through it."""
