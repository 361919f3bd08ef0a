"""What users configure: a home's settings and a repo's Gates."""
