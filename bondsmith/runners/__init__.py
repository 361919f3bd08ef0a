"""Test runners: how each is found, started and read, and what its tests look like in source."""
