"""The code that runs on a host, this machine or another.

`Slot.call` can call any function here that takes a `Lease` first, with arguments and a result that are plain values.
Each process runs under a `monitor`, in a `sandbox`. On a remote host, `boot` starts a `server` that does both for
one slot.

It is sent to a remote host as source. So it runs on Python 3.9, and imports only the standard library, itself and the
modules that `remote.link.SHARED` lists.
"""
