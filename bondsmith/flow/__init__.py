"""Flows: from the files that users write to the value that a Feature pins.

`schema` describes `flow.json`. `folders` finds a Flow by name, `reading` validates one file, `loading` follows its
references to other Flows, reads its `prompts`, and refuses what could never run. The result is a `resolved`
Flow. `evaluation` says which of a Step's conditions apply, and what they come to.
"""
