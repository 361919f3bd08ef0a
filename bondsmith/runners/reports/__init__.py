"""The formats of test reports."""
