"""What pytest and unittest share. `runner` is their base class, and calls the other modules.

`projects` serves detection, `results` matches a report to the source, and the rest read the source.
"""
