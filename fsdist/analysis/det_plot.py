"""Detection error trade-off curves, on the normal scale that papers use."""

import io
from collections.abc import Mapping
from itertools import cycle
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from fsdist.errors import FsdistError
from fsdist.liveness.rates import Curve, Rates
from fsdist.locations import Location, write_file

_FORMATS = ("pdf", "svg", "png")
_TICKS = (0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80)  # %


def format_of(file: Location) -> str:
    ending = str(file).rpartition(".")[2].lower()
    if ending not in _FORMATS:
        raise FsdistError(f"{file} must end in .pdf, .svg or .png.")
    return ending


def write_det_plot(file: Location, curves: Mapping[str, Curve], rates: Mapping[str, Rates]) -> None:
    """Draw each curve, with a dot at its own threshold. A rate of 0 lies on the axis."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    curves = {name: curve for name, curve in curves.items() if curve.threshold}
    if not curves:
        raise FsdistError("A DET curve needs answers for both live scans and spoofs.")
    most_scans = max(max(rates[name].bpnrr.n, rates[name].apnrr.n) for name in curves)
    least = min(0.5 / most_scans, 0.004)
    most = 0.85 if max(rates[name].eer.value for name in curves) > 0.2 else 0.5

    def deviates(shares: ArrayLike) -> list[float]:
        return list(map(NormalDist().inv_cdf, np.clip(shares, least, 1 - least)))

    figure = Figure(figsize=(4.5, 4.5), layout="constrained")
    axes = figure.add_subplot(aspect="equal")
    lines, labels = [], []
    for (name, curve), dashes in zip(curves.items(), cycle(("-", "--", "-.", ":"))):
        own = rates[name]
        lines += axes.plot(deviates(curve.apcer), deviates(curve.bpcer), dashes, zorder=3)
        labels.append(f"{name} (EER {100 * own.eer.value:.1f}%)")
        if own.ace.n and max(own.ferrfake.value, own.ferrlive.value) <= most:
            point = deviates([own.ferrfake.value, own.ferrlive.value])
            axes.plot(*point, "o", color=lines[-1].get_color(), clip_on=False, zorder=4)
    ticks = np.array([tick for tick in _TICKS if least < tick / 100 < most])
    low, high = deviates([least, most])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(deviates(ticks / 100), [f"{tick:g}" for tick in ticks])
    limits = low - 0.05, high
    axes.plot(limits, limits, color="0.8", linewidth=0.8)
    axes.set(xlim=limits, ylim=limits, xlabel="APCER (%)", ylabel="BPCER (%)")
    axes.grid(color="0.9")
    content = io.BytesIO()
    # Columns' names stay text, and journals ask for TrueType fonts.
    with rc_context({"text.parse_math": False, "pdf.fonttype": 42}):
        axes.legend(lines, labels, loc="upper right")
        figure.savefig(content, format=format_of(file), dpi=300)
    write_file(file, content.getvalue())
