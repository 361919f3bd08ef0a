"""One module per harness, found through the entry-point group `bondsmith.launchers`."""
