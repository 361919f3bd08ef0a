"""Reads what a Gate's command runs, without running it.

`walk` follows the command through shell scripts, Makefiles and justfiles, package scripts and
other task runners, and notes each file that has a say in its verdict: scripts, the config of the `linters` that it
starts, and the places where a new file would be taken for one of its tools. `places` finds the file that a word
names, and `scripts` tells a script from the code under test. `base_form` then says which of those files a change has
touched, and what each was before.
"""
