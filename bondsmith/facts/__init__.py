"""The Facts that verbs judge, and the Needs that name them."""
