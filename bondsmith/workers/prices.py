"""The cost of a session whose harness gives none, from the user's price table."""

from collections.abc import Iterable, Mapping

from bondsmith.config.routes import Price
from bondsmith.store.sessions import Tokens


def priced(tokens: Tokens, models: Iterable[str | None], prices: Mapping[str, Price]) -> float | None:
    """By the first of the model's names that has a price, with or without its `provider/`. None is unknown."""
    names = (spelling for model in models if model for spelling in (model, model.partition("/")[2]))
    price = next((prices[name] for name in names if name in prices), None)
    if price is None or tokens.total is None:
        return None
    rates = {kind: price.input if rate is None else rate for kind, rate in price}
    return float(round(sum((count or 0) * rates[kind] for kind, count in vars(tokens).items()) / 1e6, 8))
