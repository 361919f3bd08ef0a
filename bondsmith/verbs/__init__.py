"""Facts, and the verbs that judge them. Pure."""
