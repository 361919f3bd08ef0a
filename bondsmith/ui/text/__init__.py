"""Turns what Workers, Gates and users wrote into something to show, in which it stays text."""
