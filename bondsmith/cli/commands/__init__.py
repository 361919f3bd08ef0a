"""One module per command, each with a `command`. Heavy imports stay inside the function that needs them."""
