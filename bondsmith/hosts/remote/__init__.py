"""Hosts other than this machine. Nothing here is imported until one is needed."""
