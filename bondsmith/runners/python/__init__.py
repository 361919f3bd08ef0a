"""What the Python runners share."""
