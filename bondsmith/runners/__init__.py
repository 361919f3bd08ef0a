"""Everything that depends on a repo's test runner or its language.

A `Runner` (`port`) serves one test Gate. It wraps the Gate's command in a `script` that carries the files of `shims/`,
and reads the report into results. It also reads source, from a `Tree` and never from disk: which tests a file
declares, what it imports, where a canary goes. `tools/` has one module for each runner, which `registry` finds;
`languages/` and `reports/` hold what several share. `detect` proposes Gates for a repo with no config, `complete` fills
in what a config leaves out, `new_packages` adds to one, and `config_template` writes one. `own_commands/` reads how
a project runs its tests, and `commands/` what a Gate's command runs, both through `shell` and `recipes`.
All of it is synchronous, and safe to call from several threads at once.
"""
