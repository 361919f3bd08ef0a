"""What readers show of a home."""
