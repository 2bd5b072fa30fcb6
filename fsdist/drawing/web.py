"""Panels as a page takes them: the image, and the lines as a second one to lay over it."""

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from PIL import Image

from fsdist.drawing.panels import LABEL_COLOUR, LABEL_SIZE, Panel, Stroke

_MOST_PIXELS = 800  # across; the viewer shows a picture at about that size when it is enlarged
_LEAST_ROWS = 256  # keeps the layers of a wide cut apart
_JPEG_QUALITY = 72
_UNITS = 2000  # across, so that whole numbers place a line to less than a pixel


def for_page(row: Sequence[Panel]) -> list[dict[str, Any]]:
    """Return each panel's captions and shape, with `image` and `lines` as data URLs, or None.

    A panel with the image of the one before it has `image` True.
    """
    encoded = []
    for before, panel in zip((None, *row), row, strict=False):
        is_repeat = before is not None and before.image is panel.image
        image = panel.image is not None and (is_repeat or _encoded(panel.image, panel.aspect))
        lines = _svg(panel) if panel.strokes else None
        captions = {"title": panel.title, "detail": panel.detail, "aspect": round(panel.aspect, 4)}
        encoded.append(captions | {"image": image or None, "lines": lines})
    return encoded


def _encoded(pixels: np.ndarray, aspect: float) -> str:
    image, file = Image.fromarray(pixels), io.BytesIO()
    width = min(image.width, round(_MOST_PIXELS * min(1, aspect)))
    height = min(image.height, max(_LEAST_ROWS, round(width / aspect)))
    image = image.resize((max(1, width), height), Image.Resampling.BOX)
    kind = "jpeg" if pixels.ndim == 2 else "png"
    image.save(file, kind, quality=_JPEG_QUALITY)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _svg(panel: Panel) -> str:
    size = np.array([_UNITS, _UNITS / panel.aspect])
    paths = (
        f"<path stroke='{stroke.pen.colour}' stroke-width='{stroke.pen.width}' "
        f"vector-effect='non-scaling-stroke' d='{_path(stroke, size)}'/>"
        for stroke in panel.strokes
    )
    labels = (
        f"<text x='{label.across * size[0]:.0f}' y='{label.down * size[1]:.0f}' dy='.35em' "
        f"fill='{LABEL_COLOUR}'>{escape(label.text)}</text>"
        for label in panel.labels
    )
    document = (
        f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {size[0]:.0f} {size[1]:.0f}' "
        "preserveAspectRatio='none' fill='none' stroke-linecap='round' stroke-linejoin='round' "
        f"text-anchor='middle' font-family='sans-serif' font-size='{LABEL_SIZE * _UNITS:.0f}'>"
        f"{''.join(paths)}{''.join(labels)}</svg>"
    )
    return "data:image/svg+xml," + document.replace("%", "%25").replace("#", "%23")


def _path(stroke: Stroke, size: np.ndarray) -> str:
    is_known = np.isfinite(stroke.points).all(axis=1)
    points = np.rint(stroke.points[is_known] * size).astype(int).tolist()
    if radius := round(stroke.ring * _UNITS):
        return "".join(f"M{x} {y - radius}a{radius} {radius} 0 1 0 .1 0" for x, y in points)
    is_joined = np.append(False, is_known[:-1])[is_known].tolist()
    # A line of no length, h0, shows a lone point as a dot.
    steps = zip(points, is_joined, strict=True)
    return "".join(f" {x} {y}" if joined else f"M{x} {y}h0L{x} {y}" for (x, y), joined in steps)
