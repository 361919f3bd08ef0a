"""Runs a process on this machine or another, in a sandbox and in a bounded number of slots.

Work asks the `HostPool` for a slot. `placement` picks the host, and serves the waiting Features in turn. A `Slot`
(see `port`) is the same wherever it is: it runs a `Process` under a monitor, and calls functions of `runtime` on its
host. `local` does so directly, and `remote` over SSH or Dask. A lost host raises `HostLost`, which is no verdict on
the work.
"""
