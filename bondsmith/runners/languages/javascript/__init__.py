"""What the JavaScript and TypeScript runners share. `runner` is their base class, and calls the other modules.

`package` and `manifest` serve detection. A test is one of a file's `calls`, to which `results` matches reported titles.
"""
