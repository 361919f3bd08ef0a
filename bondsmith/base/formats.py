"""Opens a stored file of any format up to the newest, and refuses a newer one by name."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from bondsmith.base.errors import BadInput

T = TypeVar("T")


class Format(NamedTuple):
    """The history of one kind of JSON file. To change what such a file holds, append a migration."""

    migrations: Sequence[Callable[[Any], None]] = ()  # each edits the data in place; the first takes format 1 to 2

    @property
    def number(self) -> int:
        return len(self.migrations) + 1

    def check(self, data: object, where: object) -> None:
        """Refuses a newer format. Data with no format number is left to the caller's own validation."""
        if isinstance(data, dict) and isinstance(found := data.get("format"), int) and found > self.number:
            what = f"has format {found}, and this Bondsmith reads up to format {self.number}"
            raise BadInput(what, where=where, fix="upgrade Bondsmith")

    def migrate(self, data: T, where: object) -> T:
        """Brings the data up to the newest format, in place, and returns it."""
        self.check(data, where)
        while isinstance(data, dict) and data.get("format") in range(1, self.number):
            self.migrations[data["format"] - 1](data)
            data["format"] += 1
        return data
