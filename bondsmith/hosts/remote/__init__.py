"""Hosts other than this machine. Nothing here is imported until one is needed.

A `Transport` starts Python on the host. A `Link` sends it the source of `runtime`, and then exchanges messages with
the server that this starts. Each `RemoteSlot` has one link, and copies its folders there and back. `RemoteHost`
reuses idle links, reconnects, and chooses the transport.
"""
