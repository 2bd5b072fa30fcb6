"""Views of one scan as a figure that stands alone."""

import io
import textwrap
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from fsdist.drawing.destination import MAKER
from fsdist.oct.layers.ascans import SIDE
from fsdist.reports.print_views import PrintView
from fsdist.reports.volume_views import Section, VolumeView
from fsdist.text import printable

_DPI = 130
_LETTERS_AN_INCH = 12
_MOST_LINES = 4
_WIDE_SECTION = 2.2  # times its depth
_LEAST_MOTION_UM = 20  # so that the noise of a steady scan looks flat
_OUTER, _INNER, _PORE = "#ffc233", "#35d0ff", "#ff2d55"
_LINES: dict[str, dict[str, Any]] = {
    "outer_surface": {"color": _OUTER, "linewidth": 0.7, "linestyle": "--", "alpha": 0.8},
    "inner_surface": {"color": _INNER, "linewidth": 0.7, "linestyle": "--", "alpha": 0.8},
    "outer_depth": {"color": _OUTER, "linewidth": 1.1, "label": "Outer layer"},
    "inner_depth": {"color": _INNER, "linewidth": 1.1, "label": "Inner layer"},
}


def volume_figure(view: VolumeView, title: str, caption: list[str]) -> bytes:
    width, depth = view.extent(view.sections[0])
    columns = min(2 if width > _WIDE_SECTION * depth else 4, len(view.sections))
    rows = -(-len(view.sections) // columns)
    heights = [rows * (0.8 + 13 / columns * np.clip(depth / width, 0.2, 1.2))]
    if view.extraction or view.motion is not None:
        heights.append(4)
    figure = _sheet(14, sum(heights), title, caption, view.notes)
    grid = figure.add_gridspec(len(heights), height_ratios=heights)

    places = grid[0].subgridspec(rows, columns)
    for index, section in enumerate(view.sections):
        _draw_section(figure.add_subplot(places[index]), view, section)
    if view.sections[0].layers:
        lines, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(lines, labels, loc="outside lower left", ncols=3, fontsize=9, frameon=False)
    if len(heights) > 1:
        places = grid[1].subgridspec(1, 3, width_ratios=[1, 1, 1.2])
        if found := view.extraction:
            repaired = ", motion removed" if found.repaired else ""
            _draw_print(figure.add_subplot(places[0]), found.outer_print, f"Outer print{repaired}")
            _draw_print(figure.add_subplot(places[1]), found.inner_print, f"Inner print{repaired}")
        if view.motion is not None:
            _draw_motion(figure.add_subplot(places[2]), view.motion, view.shape[0])
    return _png(figure)


def print_figure(view: PrintView, title: str, caption: list[str]) -> bytes:
    rows, columns = view.image.shape
    figure = _sheet(12, 6 * np.clip(rows / columns, 0.3, 1.6), title, caption, view.notes)
    panels = figure.subplots(1, 1 if view.pores is None else 2, squeeze=False)[0]
    _draw_print(panels[0], view.image, f"{columns} \N{MULTIPLICATION SIGN} {rows} pixels")
    if view.pores is not None:
        _draw_print(panels[1], view.image, f"Pores found: {len(view.pores):,}")
        size = max(6, columns / 65)
        rings = EllipseCollection(
            size, size, 0, units="xy", offsets=view.pores[:, ::-1], linewidths=0.8
        )
        rings.set(offset_transform=panels[1].transData, facecolor="none", edgecolor=_PORE)
        panels[1].add_collection(rings, autolim=False)
    return _png(figure)


def _sheet(width: float, height: float, title: str, caption: list[str], notes: list[str]) -> Figure:
    def wrapped(text: str, letters: float) -> list[str]:
        return textwrap.wrap(printable(text), int(letters), max_lines=_MOST_LINES)

    letters = _LETTERS_AN_INCH * width
    heading = wrapped(title, 0.6 * letters)
    lines = [line for text in ("  ·  ".join(caption), *notes) for line in wrapped(text, letters)]
    above = 0.2 + 0.28 * len(heading)
    total = height + above + 0.2 * len(lines) + 0.1
    figure = Figure((width, total), _DPI, layout="constrained")
    figure.set_layout_engine("constrained", rect=(0, 0, 1, height / total), w_pad=0.1, h_pad=0.1)
    plain: dict[str, Any] = {"va": "top", "parse_math": False, "usetex": False}
    figure.text(0.012, 1 - 0.15 / total, "\n".join(heading), size=15, weight="bold", **plain)
    figure.text(0.012, 1 - above / total, "\n".join(lines), size=10, color="#444", **plain)
    return figure


def _draw_section(axes: Axes, view: VolumeView, section: Section) -> None:
    width, depth = view.extent(section)
    across, down = np.divide((width, depth), section.image.shape[::-1])
    axes.imshow(section.image, "gray", vmin=0, vmax=255, extent=(0, width, depth, 0))
    axes.set_aspect("equal" if 0.8 <= width / depth <= 5 else "auto")
    for name, depths in section.layers.items():
        centres = SIDE * (np.arange(len(depths)) + 0.5)
        axes.plot(centres * across, (depths + 0.5) * down, **_LINES[name])
    if view.scanner and view.scanner.dead_zone_um:
        dead_zone = view.scanner.dead_zone_um / 1000
        axes.axhline(dead_zone, color=_PORE, linewidth=0.8, linestyle=":", label="Dead zone")
    units = "mm" if view.scanner else "voxels"
    axes.set(xlim=(0, width), ylim=(depth, 0))
    _label(axes, section.title, f"{section.along} ({units})", f"z ({units})")


def _draw_print(axes: Axes, image: np.ndarray, title: str) -> None:
    axes.imshow(image, "gray", vmin=0, vmax=255, interpolation="hamming")
    axes.set(xticks=[], yticks=[])
    _label(axes, title)


def _draw_motion(axes: Axes, motion: np.ndarray, bscans: int) -> None:
    reach = 1.1 * max(_LEAST_MOTION_UM, np.nanmax(np.abs(motion)))
    axes.plot(SIDE * (np.arange(len(motion)) + 0.5), motion, color="#2f6fde")
    axes.set(xlim=(0, bscans), ylim=(reach, -reach))
    axes.grid(color="#e5e5e5")
    _label(axes, "Motion g(y)", "B-scan", "µm deeper")


def _label(axes: Axes, title: str, across: str = "", down: str = "") -> None:
    axes.set_title(title, loc="left", size=10)
    axes.set_xlabel(across, size=9)
    axes.set_ylabel(down, size=9)
    axes.tick_params(labelsize=8)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure.savefig(file, format="png", metadata={"Software": MAKER})
    return file.getvalue()
