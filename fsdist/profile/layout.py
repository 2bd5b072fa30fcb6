"""How a scanner saves its volumes."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

Colour = Literal["refuse", "index", "luminance"]

# Wide of any OCT scanner, but sizes given in mm or in nm fall outside.
VOXEL_RANGE_UM = (0.2, 500)


class RawLayout(BaseModel):
    """What a file of bare voxels does not say of itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dtype: Literal["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
    byte_order: Literal["little", "big"] = "little"
    header_bytes: NonNegativeInt = 0
    suffix: str | None = None

    @field_validator("suffix")
    @classmethod
    def _with_its_dot(cls, suffix: str | None) -> str | None:
        return suffix and "." + suffix.lower().lstrip(".")


class FileLayout(BaseModel):
    """The keys of a scanner profile that say how to read its files.

    `axes` is the order in the file, by default "yxz" for arrays and "yzx" for images.
    `shape` is always along (y, x, z), whatever that order. `flip` reverses the axes that it names.
    `invert` reverses the grey scale, within two levels if it gives them.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    axes: str | None = None
    flip: tuple[Literal["y", "x", "z"], ...] = ()
    invert: bool | tuple[float, float] = False
    shape: tuple[PositiveInt, PositiveInt, PositiveInt] | None = None
    dataset: str | None = None
    bscan_names: str | None = None
    colour: Colour = "refuse"
    raw: RawLayout | None = None

    @field_validator("axes")
    @classmethod
    def _names_each_axis_once(cls, axes: str | None) -> str | None:
        if axes is not None and sorted(axes.lower()) != ["x", "y", "z"]:
            raise ValueError('give the letters y, x and z in the order of the file, as in "zxy"')
        return axes and axes.lower()

    @field_validator("flip", mode="before")
    @classmethod
    def _in_one_spelling(cls, axes: Any) -> Any:
        if not isinstance(axes, str | list | tuple):
            return axes
        return sorted({str(axis).lower() for axis in axes})

    @model_validator(mode="after")
    def _raw_has_a_shape(self) -> Self:
        if self.raw and not self.shape:
            raise ValueError("raw files need shape = [y, x, z] too")
        return self
