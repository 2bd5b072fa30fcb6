"""What headers say of a volume's axes: what they count, their spacing and their direction."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import VOXEL_RANGE_UM
from fsdist.readers.volumes.planes import Planes

_UM_PER_UNIT = {
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-3),
    **dict.fromkeys(("um", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"), 1.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e4),
    **dict.fromkeys(("m", "meter", "metre"), 1e6),
}
# Writers call any third axis channels by default, so more than this are a stack.
_MAX_CHANNELS = 4


def in_um(size: Any, unit: Any) -> float | None:
    """Return a stated size in µm, unless no scanner's voxel is like it."""
    word = unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit)
    try:
        um = abs(float(size)) * _UM_PER_UNIT[word.strip().casefold().removesuffix("s")]
    except (KeyError, TypeError, ValueError):
        return None
    least, most = VOXEL_RANGE_UM
    return float(f"{um:.6g}") if least <= um < most else None


def with_sizes(planes: Planes, axes: str, sizes_um: Iterable[float | None]) -> Planes:
    """Note the sizes along `axes`. All ones are what programs write when they know none."""
    known = {axis: size for axis, size in zip(axes, sizes_um, strict=True) if size}
    return planes if set(known.values()) <= {1} else planes._replace(voxel_um=known)


def with_coordinates(planes: Planes, axes: str, scales: Sequence[tuple[Any, Any]]) -> Planes:
    """Take spacing and direction from the positions along `axes`, each with its unit."""
    sizes: list[float | None] = []
    backwards = ""
    for axis, (values, unit) in zip(axes, scales, strict=True):
        values = np.asarray(values)
        if values.dtype.kind not in "uif" or values.ndim != 1 or len(np.unique(values)) < 2:
            sizes.append(None)
            continue
        steps = np.diff(values.astype(float))
        step = np.median(steps)
        # Half a step leaves room for jitter, and none for a lost plane.
        if (uneven := np.abs(steps - step) > abs(step) / 2).any():
            raise ScanError(
                f"its positions along {axis} are out of order or have a gap, after "
                f"{values[uneven.argmax()]:g}. Sort or resample the volume, and save it again."
            )
        sizes.append(in_um(steps.mean(), unit))
        is_height = axis == "z" and values[0] <= 0  # which falls as the depth grows
        backwards += axis * bool(step < 0 and not is_height)
    return with_sizes(planes, axes, sizes)._replace(backwards=backwards)


def require_one_stack(names: Sequence[str], shape: Sequence[int]) -> None:
    """Refuse an image, with axes named as OME names them, that is more than one stack of planes."""
    stacked = [
        (name, size)
        for name, size in zip(map(str.upper, names), shape, strict=True)
        if size > 1 and name not in ("Y", "X", "S")
    ]
    if len(stacked) > 1 or any(name == "C" and size <= _MAX_CHANNELS for name, size in stacked):
        raise ScanError(
            f"it holds several channels or volumes ({'x'.join(map(str, shape))} along "
            f"{', '.join(names)}). Save each as a stack of its own."
        )
