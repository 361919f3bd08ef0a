"""Go source and modules."""
