"""One module per runner. Each names its class `RUNNER`, and is found by being here."""
