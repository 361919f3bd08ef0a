"""Runs Gates on trees, each tree once, where nothing left over can answer for it."""
