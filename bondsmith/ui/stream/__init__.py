"""Follows the files of a home, and streams what happens in them."""
