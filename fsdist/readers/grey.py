"""Grey levels from pixels that were saved with channels or a palette."""

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import Colour

_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


def grey_from_channels(pixels: np.ndarray, colour: Colour) -> np.ndarray:
    """Return grey that was saved as RGB exactly as it was.

    Luminance is that of the image laid on white paper. Otherwise alpha is dropped.
    """
    if pixels.ndim == 2:
        return pixels
    if colour == "luminance" and pixels.shape[-1] in (2, 4) and pixels.dtype.kind == "u":
        pixels = _on_white(pixels)
    if pixels.shape[-1] < 3 or _is_grey(pixels).all():
        return pixels[..., 0]
    if colour != "luminance":
        raise ScanError(
            "the image is in colour, so its intensities are unknown. Export it as grey, or set "
            'colour = "luminance" in the scanner profile to take its brightness.'
        )
    return _luminance(pixels)


def grey_from_palette(indices: np.ndarray, palette: np.ndarray, colour: Colour) -> np.ndarray:
    """Look `indices` up in rows of red, green and blue. Colours that no pixel has do not count."""
    if indices.max() >= len(palette):
        raise ScanError("it has pixels that its palette lacks. Copy it in again.")
    in_colour = ~_is_grey(palette)
    if not in_colour.any():
        return palette[:, 0].take(indices)
    if colour == "index":
        return indices
    if colour == "refuse" and in_colour.take(indices).any():
        raise ScanError(
            "the image has a colour palette, so its intensities are ambiguous. In the scanner "
            'profile, set colour = "index" if the palette only tints the stored values, or '
            'colour = "luminance" to take the brightness of the colours.'
        )
    return _luminance(palette).take(indices)


def inverted(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Return an image in which zero meant white as one in which it means black."""
    return pixels.dtype.type(2**bits - 1) - pixels if pixels.dtype.kind == "u" else -1 - pixels


def _on_white(pixels: np.ndarray) -> np.ndarray:
    white = np.iinfo(pixels.dtype).max
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == white or not alpha.any():  # some writers leave the channel unset
        return colours
    return np.rint(white - (white - colours) * (alpha / white)).astype(pixels.dtype)


def _is_grey(rgb: np.ndarray) -> np.ndarray:
    return (rgb[..., 0] == rgb[..., 1]) & (rgb[..., 0] == rgb[..., 2])


def _luminance(rgb: np.ndarray) -> np.ndarray:
    brightness = rgb[..., :3] @ _LUMINANCE
    return (brightness if rgb.dtype.kind == "f" else np.rint(brightness)).astype(rgb.dtype)
