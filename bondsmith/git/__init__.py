"""The Driver's git store, its checkouts, and the Workers' clones."""
