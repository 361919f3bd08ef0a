"""The work that the Driver does itself, with no Worker.

Each action is the `run(context)` of the module with its name, and has a line in `bondsmith.flow.actions`, from which
Flows are checked without loading it. It must be safe to repeat, since a crash can come just after it. One that
makes commits returns them, by repo. It proves nothing: the Step's Postconditions judge what it did.
"""
