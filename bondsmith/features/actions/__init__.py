"""The Driver's own work. Each action is the `run` of the module with its name."""
