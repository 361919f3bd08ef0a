"""What the JavaScript and TypeScript runners share. `runner` is their base class, and calls the other modules.

`packages` serves detection. A test is one of a file's `calls`, to which `results` matches reported titles.
"""
