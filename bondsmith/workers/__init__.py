"""Runs a Worker through its Launcher.

`WorkerService.work` takes an `Assignment`. `routing` picks the Launcher and the model for its role, the pool gives a
slot, and `session` runs the harness there. `recorder` writes its output to the Session log, and derives the
Session record. A session that is lost to a rate limit, an outage or a host is run again, once `backoff` allows it;
a `Meter` ends one that uses up its budget. `port` is public: it is all that a new harness needs.
"""
