"""Confines a job, on the host where it runs.

`policy` works out what the job may read, write and reach, from the host's `toolchains` and `registries`. `mechanisms`
chooses what enforces that, by a trial: `bubblewrap`, `landlock` or `seatbelt`. A `launch` makes the job's own HOME and
its harness's folder, starts its `proxy`, and at the end says what `refusals` there were.
"""
