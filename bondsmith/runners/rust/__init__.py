"""Rust source and crates."""
