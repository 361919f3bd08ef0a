"""One module for each `type` of a `[forges.NAME]` table. A module here is found by its name, and needs no other change.

It defines `api_url(forge)`, the usual address of the API, and `open_forge(api, repo)`, which returns a `port.Forge`.
Its token is read from `TYPE_TOKEN`, or from the variable that the table's `token_env` names.
"""
