"""Everything that depends on a repo's test runner or its language.

A `Runner` (`port`) serves one test Gate. It wraps the Gate's command in a `script` that carries the files of `shims/`,
and reads the report into results. It also reads source, from a `Tree` and never from disk: which tests a file declares,
what it imports, where a canary goes. `languages/` has a base class for each language, and `tools/` a module for each
runner, which adds how it is found, started and read, through `reports/`. `registry` finds those, and the runners of
installed packages.

`detect` proposes Gates for a repo with no config, `complete` fills in what a config leaves out, `new_packages` adds to
one, and `config_template` writes one. `starter_configs` writes one for the projects that no runner detects.
`own_commands/` reads how a project runs its tests, and `commands/` what a Gate's command runs, both through `shell` and
`recipes`. All of it is synchronous, and safe to call from several threads at once.
"""
