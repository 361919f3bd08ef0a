"""The rules that several verbs share."""
