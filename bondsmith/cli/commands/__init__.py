"""One module per command, named after it, with a click `command` whose docstring is its help.

To add one, add its module here and its name to `base.names.COMMANDS`. `bondsmith --help` imports them all, so a slow
import belongs inside the function that needs it.
"""
