"""The proof of a branch that is already written, with no Feature, Worker or supervisor."""
