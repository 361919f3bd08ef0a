class Cart:
    def __init__(self) -> None:
        self.prices: list[int] = []

    def add(self, cents: int) -> None:
        self.prices.append(cents)

    def total(self) -> int:
        return sum(self.prices)
