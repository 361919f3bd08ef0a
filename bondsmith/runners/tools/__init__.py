"""One module for each runner. It names its subclass of `Runner` as `RUNNER`, and is found by being here."""
