"""The base of all frozen, validated data."""

from typing import Annotated, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict

from bondsmith.base.names import check_name

T = TypeVar("T")


class FieldsOf(Generic[T]):
    """Annotates keyword arguments that are fields of `T`. The project's mypy plugin checks their names and types."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, serialize_by_alias=True)

    def but(self, **fields: FieldsOf[Self]) -> Self:
        """Returns a copy with some fields changed."""
        return self.model_copy(update=fields)


Name = Annotated[str, AfterValidator(check_name)]
