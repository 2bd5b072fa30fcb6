"""Each view of a scan: a cut with its layers, a print with its pores, a map, and the motion."""

from collections.abc import Mapping, Sequence

import numpy as np

from fsdist.drawing.panels import Label, Panel, Pen, Stroke

TIMES = "\N{MULTIPLICATION SIGN}"
OUTER, INNER, ALARM = "#ffc233", "#35d0ff", "#ff2d55"

_LAYERS = {
    "outer_depth": Pen(OUTER, 1.3, "Outer layer"),
    "inner_depth": Pen(INNER, 1.3, "Inner layer"),
}
_FITS = {
    "outer_surface": Pen(OUTER, 0.8),
    "inner_surface": Pen(INNER, 0.8),
}
_DEAD_ZONE = Pen(ALARM, 1, "Dead zone")
_PORES = Pen(ALARM, 1.1, "Pores")
_CURVE, _GRID = Pen("#2f6fde", 1.5), Pen("#e3e7ec", 1)
_SCALE_MM = 0.5  # about one ridge period
_SCALE = Pen("#dddddd", 1.5, f"{_SCALE_MM} mm each way")

_SECTION_ASPECTS = (1.4, 2.8)  # a narrower or wider cut is stretched, to be readable
_DASHES = 40
_GAP = (np.nan, np.nan)
_GAMMA = 0.8  # lifts the epidermis out of the dark
_LEAST_CONTRAST = 80  # grey levels; stretching less would make an empty scan's noise look like skin
_LEAST_MOTION_UM = 20  # so that the noise of a steady scan looks flat
_PLOT_BOX = ((0.11, 0.96), (0.07, 0.86))  # leaves room for the numbers
_POOR_TO_GOOD = np.array([(200, 40, 65), (250, 215, 170), (185, 228, 218), (12, 110, 96)])
_LOW_TO_HIGH = np.array([(40, 25, 95), (30, 145, 140), (250, 230, 60)])


def with_contrast(cuts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Give 8-bit cuts of one scan one grey scale, from its background to its brightest skin."""
    counts = sum(np.bincount(cut[::3].ravel(), minlength=256) for cut in cuts)
    low, high = np.searchsorted(np.cumsum(counts), np.multiply([0.1, 0.998], np.sum(counts)))
    ends = [low, max(high, low + _LEAST_CONTRAST)]
    levels = (255 * np.interp(np.arange(256), ends, [0, 1]) ** _GAMMA).astype(np.uint8)
    return [levels.take(cut) for cut in cuts]


def section_panel(
    ascans: np.ndarray,
    layers: Mapping[str, np.ndarray],
    title: str,
    *,
    voxel_um: tuple[float, float] | None = None,
    dead_zone_um: float = 0,
    step: int = 3,
) -> Panel:
    """Draw a cut through a volume, with depth running down.

    Parameters
    ----------
    ascans
        8-bit grey levels, with depth as the second axis.
    layers
        Any of `outer_depth`, `inner_depth`, `outer_surface` and `inner_surface`: a depth in voxels
        for each `step` A-scans, and NaN where there is none. The last two are drawn dashed.
    title
        The caption.
    voxel_um
        A voxel's size along the cut and in depth, if it is known.
    dead_zone_um
        The depth down to which the scanner is blind.
    step
        How many A-scans share one depth.
    """
    width, depth = ascans.shape
    strokes = []
    for name, pen in (_FITS | _LAYERS).items():
        if name in layers and np.isfinite(layers[name]).any():
            line = _along(layers[name] + 0.5, step) / (width, depth)
            strokes.append(Stroke(pen, _dashed(line) if name in _FITS else line))
    size, units = np.array([width, depth], float), "voxels"
    if voxel_um:
        size, units = size * voxel_um / 1000, "mm"
        if dead_zone_um:
            level = dead_zone_um / 1000 / size[1]
            strokes.append(Stroke(_DEAD_ZONE, _dashed(np.array([(0, level), (1, level)]))))
        if (size > 1.2 * _SCALE_MM).all():
            across, down = _SCALE_MM / size
            corner = np.array([(0, -down), (0, 0), (across, 0)]) + np.array([0.02, 0.96])
            strokes.append(Stroke(_SCALE, corner))
    detail = f"{round(size[0], 1):g} {TIMES} {round(size[1], 1):g} {units}"
    return Panel(
        title, detail, float(np.clip(size[0] / size[1], *_SECTION_ASPECTS)), ascans.T, strokes
    )


def print_panel(
    image: np.ndarray, title: str, detail: str = "", pores: np.ndarray | None = None
) -> Panel:
    """Draw an 8-bit print, with a ring around the (row, column) of each of `pores`."""
    rows, columns = image.shape
    strokes = []
    if pores is not None and len(pores):
        centres = (pores[:, ::-1] + 0.5) / (columns, rows)
        strokes.append(Stroke(_PORES, centres, ring=max(3 / columns, 0.005)))
    return Panel(title, detail, columns / rows, image, strokes)


def map_panel(
    values: np.ndarray, title: str, aspect: float, good_from: float | None = None
) -> Panel:
    """Draw a map in colour, and white where it is NaN.

    With `good_from` its values run from 0 to 1, and the colour turns from red to green there.
    """
    known = np.isfinite(values)
    if good_from is None:
        low, high = (values[known].min(), values[known].max()) if known.any() else (0, 0)
        stops, colours = np.linspace(low, high, len(_LOW_TO_HIGH)), _LOW_TO_HIGH
        detail = f"dark {low:.3g} to light {high:.3g}"
    else:
        stops, colours = np.array([0, good_from - 1e-6, good_from, 1]), _POOR_TO_GOOD
        detail = "green is usable"
    image = np.stack([np.interp(values, stops, channel) for channel in colours.T], axis=-1)
    return Panel(title, detail, aspect, np.where(known[..., None], image, 255).astype(np.uint8))


def motion_panel(motion_um: np.ndarray, bscans: int, aspect: float, step: int = 3) -> Panel:
    """Chart a volume's motion along z, given for each `step` B-scans. Deeper is lower."""
    reach = 1.1 * max(_LEAST_MOTION_UM, np.nanmax(np.abs(motion_um)))
    (left, right), (top, bottom) = _PLOT_BOX

    def placed(points: np.ndarray) -> np.ndarray:
        shares = (points - (0, -reach)) / (bscans, 2 * reach)
        return shares * (right - left, bottom - top) + (left, top)

    grid, labels = [], []
    for tick in np.arange(0, bscans + 1, _round_below(bscans / 3)):
        grid += [(tick, -reach), (tick, reach), _GAP]
        labels.append(Label(f"{tick:g}", placed(np.array([tick, 0]))[0], (1 + bottom) / 2))
    for tick in np.array([-1, 0, 1]) * _round_below(reach):
        grid += [(0, tick), (bscans, tick), _GAP]
        labels.append(Label(f"{tick:g}", left / 2, placed(np.array([0, tick]))[1]))
    lines = [Stroke(_GRID, placed(np.array(grid))), Stroke(_CURVE, placed(_along(motion_um, step)))]
    return Panel("Motion g(y)", "µm deeper, by B-scan", aspect, None, lines, labels)


def _along(values: np.ndarray, step: int) -> np.ndarray:
    return np.stack([step * (np.arange(len(values)) + 0.5), values], axis=1)


def _dashed(line: np.ndarray) -> np.ndarray:
    across = np.linspace(line[0, 0], line[-1, 0], 3 * _DASHES)
    down = np.interp(across, *line.T)
    down[2::3] = np.nan
    return np.stack([across, down], axis=1)


def _round_below(number: float) -> float:
    power = 10 ** np.floor(np.log10(max(number, 1)))
    return float(power * max(factor for factor in (1, 2, 5) if factor * power <= max(number, 1)))
