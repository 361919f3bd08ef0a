"""The shipped Flows: data only."""
