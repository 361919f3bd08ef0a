"""The base of all frozen, validated data."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict

from bondsmith.base.names import check_name


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, serialize_by_alias=True)

    def but(self, **changes: object) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)


Name = Annotated[str, AfterValidator(check_name)]
