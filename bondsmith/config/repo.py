"""A repo's `.bondsmith/config.toml`: its Gates, what counts as tests, and its set-up."""

from pydantic import Field

from bondsmith.contract import Contract, Name

CONFIG_PATH = ".bondsmith/config.toml"


class Tests(Contract):
    runner: str | None = None
    paths: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()


class Gate(Contract):
    run: str = Field(min_length=1)
    role: str | None = None
    report: str | None = None
    timeout: float = Field(default=600, gt=0)
    cwd: str = "."
    env: dict[str, str] = Field(default_factory=dict)
    before: str | None = None
    after: str | None = None
    exclusive: bool = False
    label: str | None = None
    runner: str | None = None
    paths: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()


class Setup(Contract):
    run: str | None = None
    when_changed: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    copied: tuple[str, ...] = Field(default=(), alias="copy")
    timeout: float = Field(default=1800, gt=0)


class RepoConfig(Contract):
    gates: dict[Name, Gate] = Field(min_length=1)
    tests: Tests = Tests()
    setup: Setup = Setup()

    def role_of(self, gate: str) -> str:
        return self.gates[gate].role or gate

    def select(self, selector: str) -> tuple[str, ...]:
        """The names of the Gates that `role:ROLE` or `gate:NAME` stands for."""
        kind, _, word = selector.partition(":")
        return tuple(name for name in self.gates if word == (self.role_of(name) if kind == "role" else name))

    def tests_of(self, gate: str) -> Tests:
        """A test Gate's own runner, paths and flaky tests, or else the repo's."""
        own = self.gates[gate]
        return self.tests.but(**{key: value for key in Tests.model_fields if (value := getattr(own, key, None))})
