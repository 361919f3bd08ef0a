"""The command line: it parses arguments, calls another package, and prints the result.

`main` finds a command's module under `commands/`, and turns an error into an exit code. A command that changes a
Feature sends a request to the supervisor through `client`. One that only reads takes its data from `bondsmith.views`,
and `report` lays it out. `check`, `verify`, `setup` and `init` do their work in this process. Whatever a Worker or a
repo wrote loses its escape sequences on the way to the terminal, in `terminal`.
"""
