"""Panels as a PNG file that stands alone, with a heading, captions and a legend."""

import io
import textwrap
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from fsdist.drawing.destination import MAKER
from fsdist.drawing.panels import LABEL_COLOUR, LABEL_SIZE, Panel, Rows, legend_of
from fsdist.text import printable

# Sizes are in pixels.
_WIDTH, _GAP = 1600, 20
_TALLEST_ROW = 1000  # shared among the rows
_HEADING, _TEXT, _LINE = 28, 17, 26
_INK = "#17202b"
_MOST_LINES = 4  # of one paragraph
_LEAST_LETTERS = 20  # in a line
_PEN_SCALE = 1.5  # a sheet is seen reduced
_OVERSAMPLING = 2  # Pillow does not smooth lines


def sheet_png(title: str, paragraphs: Sequence[str], rows: Rows) -> bytes:
    """Set rows of panels under a title and some text, and return the PNG file's bytes."""
    room = _WIDTH - 2 * _GAP
    text = [(line, _HEADING) for line in _wrapped(title, _HEADING)]
    text += [(line, _TEXT) for each in paragraphs for line in _wrapped(each, _TEXT)]
    rows = [row for row in rows if row]
    heights = [
        min((room - _GAP * (len(row) - 1)) / sum(panel.aspect for panel in row), _tallest(rows))
        for row in rows
    ]
    legend = legend_of(panel for row in rows for panel in row)
    blocks = [*(size + 9 for _, size in text), *(height + _LINE + _GAP for height in heights)]
    sheet = Image.new("RGB", (_WIDTH, int(sum(blocks) + 2 * _GAP + _LINE * bool(legend))), "white")
    draw = ImageDraw.Draw(sheet)

    top = _GAP
    for line, size in text:
        draw.text((_GAP, top), line, _INK if size == _HEADING else LABEL_COLOUR, _font(size))
        top += size + 9
    top += _GAP // 2
    for row, height in zip(rows, heights, strict=True):
        left = _GAP
        for panel in row:
            picture = _rendered(panel, max(1, int(height * panel.aspect)), max(1, int(height)))
            sheet.paste(picture, (left, top))
            draw.rectangle((left, top, left + picture.width, top + picture.height), None, "#d5dae1")
            place = (left, top + picture.height + 5)
            after = _written(draw, place, printable(panel.title), _INK)
            _written(draw, (after + 10, place[1]), printable(panel.detail), LABEL_COLOUR)
            left += picture.width + _GAP
        top += int(height) + _LINE + _GAP
    left = _GAP
    for words, colour in legend.items():
        draw.rectangle((left, top + 8, left + 26, top + 12), colour)
        left = _written(draw, (left + 34, top), words, _INK) + _GAP

    file, notes = io.BytesIO(), PngInfo()
    notes.add_text("Software", MAKER)
    sheet.save(file, "PNG", pnginfo=notes, compress_level=1)  # speckle hardly compresses
    return file.getvalue()


def _tallest(rows: Rows) -> float:
    return _TALLEST_ROW / len(rows) ** 0.75


def _rendered(panel: Panel, width: int, height: int) -> Image.Image:
    size = np.array([width, height]) * _OVERSAMPLING
    if panel.image is None:
        picture = Image.new("RGB", (width, height), "white")
    else:
        blending = Image.Resampling.BICUBIC if panel.image.ndim == 2 else Image.Resampling.NEAREST
        picture = Image.fromarray(panel.image).resize((width, height), blending).convert("RGB")
    if not panel.strokes:
        return picture
    lines = Image.new("RGBA", tuple(size))
    draw = ImageDraw.Draw(lines)
    for stroke in panel.strokes:
        colour, thickness = stroke.pen.colour, round(stroke.pen.width * _PEN_SCALE * _OVERSAMPLING)
        for run in stroke.runs():
            if stroke.ring or len(run) == 1:
                for centre in (run * size).tolist():
                    draw.circle(
                        centre, stroke.ring * size[0] or thickness / 2, None, colour, thickness
                    )
            else:
                draw.line((run * size).ravel().tolist(), colour, thickness, joint="curve")
    for label in panel.labels:
        font = _font(round(min(LABEL_SIZE * width, _TEXT) * _OVERSAMPLING) or 1)
        draw.text(tuple(size * (label.across, label.down)), label.text, LABEL_COLOUR, font, "mm")
    lines = lines.reduce(_OVERSAMPLING)
    picture.paste(lines, mask=lines)
    return picture


def _written(draw: ImageDraw.ImageDraw, place: tuple[int, int], text: str, colour: str) -> int:
    """Write a caption, and return where it ends."""
    draw.text(place, text, colour, _font(_TEXT))
    return place[0] + round(draw.textlength(text, _font(_TEXT)))


def _wrapped(text: str, size: int) -> list[str]:
    text = printable(text)
    share_that_fits = (_WIDTH - 4 * _GAP) / max(1, _font(size).getlength(text))
    return textwrap.wrap(
        text, max(_LEAST_LETTERS, int(len(text) * share_that_fits)), max_lines=_MOST_LINES
    )


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no µ and no accents, and importing matplotlib would take longer."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)
