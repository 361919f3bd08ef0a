"""A Feature's state and its transition function. Pure."""
