"""Any print as a simulated finger's ridges, with its breaks, creases and pores."""

import io

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from fsdist.errors import FsdistError
from fsdist.locations import Location, read_file
from fsdist.simulate.oct.patterns import Field, Map

_BACKGROUND_UM = 300  # a deviation that smooths the ridges away, and keeps the sensor's shading
_CONTRAST_UM = 600
_FAINTEST = 0.6  # of the print's usual contrast; what is fainter stays faint, and is not raised


def read_print(location: Location) -> np.ndarray:
    try:
        return np.asarray(Image.open(io.BytesIO(read_file(location))).convert("F"))
    except (UnidentifiedImageError, OSError, Image.DecompressionBombError):
        raise FsdistError(f"{location} is no image. Give a print as PNG, BMP or TIFF.") from None


def ridges_of_print(image: ArrayLike, ppi: float, field: Field) -> Map:
    """Lay a print with dark ridges on the field, with their centres together.

    Returns 1 on a crest and -1 in a valley. Where the print has no ridges, the skin is smooth.
    """
    from scipy.ndimage import center_of_mass, gaussian_filter, map_coordinates

    grey = np.asarray(image, np.float32)
    if grey.ndim != 2 or not grey.size or not np.ptp(grey) > 0 or not 100 <= ppi <= 5000:
        raise FsdistError(
            "Ridges come from a grey image with rows and columns that is not blank, "
            "at 100 to 5000 ppi."
        )
    pixel_um = 25400 / ppi
    waves = gaussian_filter(grey, _BACKGROUND_UM / pixel_um) - grey
    power = gaussian_filter(waves**2, _CONTRAST_UM / pixel_um)
    usual = np.average(power, weights=power)
    ridges = np.clip(waves / np.sqrt(2 * np.maximum(power, _FAINTEST**2 * usual)), -1, 1)
    row, column = center_of_mass(np.minimum(power, usual))
    at = np.broadcast_arrays(field.y / pixel_um + row, field.across / pixel_um + column)
    return map_coordinates(ridges, at, order=1)


def out_of_focus(ridges: Map, blur_um: float, field: Field) -> Map:
    """Return the ridges as a beam with this deviation sees them."""
    if not blur_um or min(ridges.shape) < 2:
        return ridges
    from scipy.ndimage import gaussian_filter

    steps_um = np.array([field.y[1, 0] - field.y[0, 0], field.x[1] - field.x[0]])
    return gaussian_filter(ridges, blur_um / steps_um)
