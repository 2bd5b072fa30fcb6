"""Maps of depth and brightness to a print at 500 ppi."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.compiled import Mask, kernel
from fsdist.oct.filters import Map, MaskedBlur, blur, filtered, median, or_zero, resampling

PPI = 500
PIXEL_UM = 25400 / PPI
FLAT_GREY = 128

# In pixels, of which a ridge and a valley take about ten.
_SPECKLE_SIGMA = 0.85
_GLASS_SIGMA = 1.0  # pressed valleys are thin lines, which this widens
_BACKGROUND_SIGMA = 4.5
_CONTRAST_SIGMA = 5.5
_SURROUNDINGS_SIGMA = 20
_DIRECTION_SIGMA = 4
_RIDGE_REACH = 3

_OF_SURROUNDINGS = (0.08, 0.25)  # shares of their power, between which ridges fade out
_FLAT_UM = 4  # relief below this is mostly noise
_GREY_LEVELS_A_DEVIATION = 70
_FADING = (0.07, 0.12)  # clarities; noise stays under the first, and a core is over the second


class Cue(NamedTuple):
    """One view of the ridges: high on them, and with unit deviation everywhere."""

    ridges: Map
    power: Map  # its local variance before that
    weight: Map  # its local ratio of signal to noise


class Canvas:
    """The pixels of a print, and the skin among them."""

    def __init__(self, on_skin: Mask, field_um: tuple[float, float]) -> None:
        self.shape = tuple(max(1, round(um / PIXEL_UM)) for um in field_um)
        self._on_skin = on_skin
        self._axes = [
            resampling(length, count, _SPECKLE_SIGMA * length / count)
            for length, count in zip(on_skin.shape, self.shape, strict=True)
        ]
        share = filtered(on_skin.astype(np.float32), *self._axes)
        self._scale = 1 / (share + 1e-6)
        self.skin: Mask = share > 0.5
        self._background = MaskedBlur(self.skin, _BACKGROUND_SIGMA)
        self._around = MaskedBlur(self.skin, _SURROUNDINGS_SIGMA)
        self.nearby = MaskedBlur(self.skin, _CONTRAST_SIGMA)

    def image(self, cells: np.ndarray) -> Map:
        """Turn a map of cells into pixels."""
        return filtered(np.where(self._on_skin, cells, 0), *self._axes) * self._scale

    def cue(self, image: Map) -> Cue:
        """Keep the wavelengths of ridges in an image, and judge how clear they are."""
        image = image - self._background(image)
        power = self.nearby(image**2) + 1e-9
        noise = np.clip(self._noise(image) / power, 0, 0.95)
        return Cue(image / np.sqrt(power), power, (1 - noise) / (noise + 0.1))

    def _noise(self, image: Map) -> Map:
        """Ridges vary more slowly than smoothed speckle does, which the Laplacian shows."""
        bend = np.zeros_like(image)
        inside = image[1:-1, 1:-1]
        bend[1:-1, 1:-1] = image[:-2, 1:-1] + image[2:, 1:-1] + image[1:-1, :-2] + image[1:-1, 2:]
        bend[1:-1, 1:-1] += -3.55 * inside
        return 1.3 * self.nearby(bend**2)

    def print_of(self, weighted: Map) -> Map:
        """Smooth a sum of cues a little along its ridges, and even out its contrast."""
        along_y, along_x = np.zeros((2, *self.shape), np.float32)
        along_y[1:-1] = weighted[2:] - weighted[:-2]
        along_x[:, 1:-1] = weighted[:, 2:] - weighted[:, :-2]
        image = _along_ridges(
            np.where(self.skin, weighted, 0).astype(np.float32),
            blur(along_x**2 - along_y**2, _DIRECTION_SIGMA),
            blur(2 * along_x * along_y, _DIRECTION_SIGMA),
        )
        power = self.nearby(image**2) + 1e-9
        # Next to ridges, what is far fainter than they are is noise, and is not raised.
        faint, clear = _OF_SURROUNDINGS
        kept = np.clip((power / (self._around(power) + 1e-9) - faint) / (clear - faint), 0, 1)
        return np.where(self.skin, image * kept / np.sqrt(power), 0)


def inner_ridges(canvas: Canvas, height_um: Map, brightness: Map) -> Map:
    """Under a ridge the inner layer is both higher and brighter."""
    height, shade = canvas.cue(height_um), canvas.cue(brightness)
    # The dermis lies deeper under the ridges of some skin, where the two would cancel.
    opposed = np.sum(height.ridges * shade.ridges, where=canvas.skin) < -0.3 * canvas.skin.sum()
    of_height = -height.weight if opposed else height.weight
    return canvas.print_of(height.ridges * of_height + shade.ridges * shade.weight)


def outer_ridges(
    canvas: Canvas, height_um: Map, brightness: Map, inner: Map, on_glass: bool
) -> tuple[Map, float]:
    """Use the relief, and brightness where it shows the same ridges or a glass has flattened them.

    Skin on a glass reflects less than a valley with air in it. Elsewhere brightness may follow
    the ridges either way round, or not at all, so its sign and weight are measured. The inner
    print helps with that, but none of its pattern enters the outer one.

    Returns the ridges, and their typical ratio of signal to noise.
    """
    height, shade = canvas.cue(height_um), canvas.cue(brightness)
    relief = height.power / (height.power + _FLAT_UM**2)
    agreement = canvas.nearby(shade.ridges * (relief * height.ridges + inner) / (1 + relief))
    if on_glass:
        agreement -= 0.45 - 0.2 * relief
    trust = np.clip(2 * agreement * np.abs(agreement), -1, 1)
    of_height, of_shade = height.weight * relief, shade.weight * trust
    clarity = median((of_height + np.abs(of_shade))[::3, ::3][canvas.skin[::3, ::3]])
    weighted = height.ridges * of_height + shade.ridges * of_shade
    return canvas.print_of(blur(weighted, _GLASS_SIGMA) if on_glass else weighted), clarity


def as_print(ridges: Map, clarity: Map, skin: Mask) -> NDArray[np.uint8]:
    """Draw dark ridges in the clear patches, flat grey in the others, and white off the skin."""
    axes = (resampling(*sizes) for sizes in zip(clarity.shape, skin.shape, strict=True))
    sums, weights = filtered(np.stack([or_zero(clarity), clarity == clarity]), *axes)
    contrast = np.interp(sums / (weights + 1e-6), _FADING, (0, _GREY_LEVELS_A_DEVIATION))
    grey = np.clip(FLAT_GREY + 0.5 - contrast * ridges, 0, 254)
    return np.where(skin, grey, 255).astype(np.uint8)


@kernel
def _along_ridges(image: Map, cosine: Map, sine: Map) -> Map:
    """Average along the ridges, given twice the angle of the gradient at each pixel."""
    rows, columns = image.shape
    smooth = np.empty((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            turn = cosine[y, x] / (np.sqrt(cosine[y, x] ** 2 + sine[y, x] ** 2) + 1e-20)
            step_y = np.sqrt(max(0.0, 1 + turn) / 2)
            step_x = np.sqrt(max(0.0, 1 - turn) / 2) * (-1 if sine[y, x] > 0 else 1)
            total = 0.0
            for step in range(-_RIDGE_REACH, _RIDGE_REACH + 1):
                at_y = min(max(int(y + step * step_y + 0.5), 0), rows - 1)
                at_x = min(max(int(x + step * step_x + 0.5), 0), columns - 1)
                total += image[at_y, at_x] * (_RIDGE_REACH + 2 - abs(step))
            smooth[y, x] = total
    return smooth
