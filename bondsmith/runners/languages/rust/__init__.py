"""What the Rust runners share. `runner` is their base class, and calls the other modules.

A file is a list of `items`, and `crates` tells which target it is in. Tests live beside the code, so
`regions` and `doctests` split one from the other.
"""
