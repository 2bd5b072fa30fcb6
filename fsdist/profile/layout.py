"""How a scanner saves its volumes."""

from pydantic import BaseModel, ConfigDict, PositiveInt


class FileLayout(BaseModel):
    """The keys of a scanner profile that say how to read its files."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    axes: str = "yxz"
    shape: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
