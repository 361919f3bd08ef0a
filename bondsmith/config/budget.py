"""How much may be spent, and how much was."""

from pydantic import Field

from bondsmith.base.frozen import Frozen


class Spent(Frozen):
    """What is known to be spent: a session that reports no cost adds no dollars."""

    usd: float = 0
    tokens: int = 0

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(usd=round(self.usd + other.usd, 8), tokens=self.tokens + other.tokens)

    def __sub__(self, other: "Spent") -> "Spent":
        return Spent(usd=max(round(self.usd - other.usd, 8), 0), tokens=max(self.tokens - other.tokens, 0))


class Budget(Frozen):
    usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    tokens: int | None = Field(default=None, ge=0)

    def used_up_by(self, spent: Spent) -> str:
        """Which limit is reached, in words; empty when none is."""
        if self.usd is not None and spent.usd >= self.usd:
            return f"${spent.usd:.4f} of ${self.usd:g} is spent"
        if self.tokens is not None and spent.tokens >= self.tokens:
            return f"{spent.tokens:,} of {self.tokens:,} tokens are spent"
        return ""

    def less(self, spent: Spent) -> "Budget":
        usd = None if self.usd is None else max(self.usd - spent.usd, 0)
        return Budget(usd=usd, tokens=None if self.tokens is None else max(self.tokens - spent.tokens, 0))

    def within(self, other: "Budget") -> "Budget":
        """The tighter of the two, in each unit."""
        usd = min((each.usd for each in (self, other) if each.usd is not None), default=None)
        tokens = min((each.tokens for each in (self, other) if each.tokens is not None), default=None)
        return Budget(usd=usd, tokens=tokens)

    def over(self, other: "Budget") -> "Budget":
        """This budget, with the other's limit in each unit where this has none."""
        return other.but(**self.model_dump(exclude_none=True))


# For a Feature, in each unit in which the user sets no limit. Cached tokens count in full, and are most of a session's.
DEFAULT_BUDGET = Budget(usd=200, tokens=500_000_000)
