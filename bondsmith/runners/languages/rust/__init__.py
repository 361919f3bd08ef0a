"""Reads Rust for `cargo test`. A file is a list of `items`, and `modules` and `crates` tell which target it is in.

Tests live beside the code, so `regions` and `doctests` split one from the other.
"""
