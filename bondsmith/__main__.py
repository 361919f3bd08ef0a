"""`python -m bondsmith`."""

from bondsmith.cli.main import main

main()
