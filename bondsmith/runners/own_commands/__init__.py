"""Reads how a project runs its own tests, for detection. It runs nothing.

`sources` lists the places where a project writes that down, as one `Job` each: an environment of `tox`, a session of
`nox`, a script of hatch, a target of a Makefile, a job of its `ci`. `invocations` follows a job's shell source through
make, scripts and wrappers such as `uv run`, down to the programs that it starts, each with its arguments, variables and
folder. Which of those is a run of a known runner, and can work in a Gate, is for each language to say.
"""
