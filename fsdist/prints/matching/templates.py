"""What the matcher keeps of a print: its minutiae, and a coarse map of its ridges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fsdist.prints.images import Grey
from fsdist.prints.matching.flow import CELL, Floats, ridge_flow
from fsdist.prints.matching.waves import STEP, Complexes, Wave, ridge_wave, spirals

Bytes = NDArray[np.uint8]

MOST_MINUTIAE = 128  # a rolled print has about as many
TURN = 256  # angles and phases are bytes, which wrap round as they do
RADIANS_PER_RATE = 1 / 160  # the unit of RATE, so that the narrowest ridges fit in a byte

ROW, COLUMN, ANGLE, FORK, RELIABILITY = range(5)
NORMAL, RATE, PHASE, CLARITY = range(4)

_LEAST_RELIABILITY = 0.1  # fainter ones cost time and add no accuracy
_FULL_SLOPE = 0.45  # of the wave round a minutia in clean ridges
_RIM = 10  # pixels: nearer the edge, every ridge seems to end


class Template(NamedTuple):
    """In pixels at 500 ppi, with angles in radians from the x axis towards y."""

    minutiae: Floats  # ROW to RELIABILITY of each, the most reliable first
    ridges: Bytes  # NORMAL to CLARITY at every CELL-th pixel


NO_TEMPLATE = Template(np.zeros((0, 5), np.float32), np.zeros((1, 1, 4), np.uint8))


def make_template(image: Grey) -> Template:
    """Describe a print at 500 ppi."""
    flow = ridge_flow(image)
    wave = ridge_wave(flow)
    places, headings, slopes = spirals(wave)
    depth = _depth(wave)
    reliability = np.sqrt(_at(wave.clarity, places / STEP) * np.minimum(slopes / _FULL_SLOPE, 1))
    reliability *= np.clip(_at(depth, places / STEP) / _RIM * 1.5 - 0.5, 0, 1)
    reliability /= _crowding(places)
    # The extra ridge of an ending is dark. Between the branches of a fork lies a light valley.
    forks = sum(_at(flow.even, places + pixels * headings) for pixels in (3, 5, 7)) > 0
    minutiae = np.stack([places.imag, places.real, np.angle(headings), forks, reliability], axis=1)
    order = np.argsort(-reliability, kind="stable")[:MOST_MINUTIAE]
    kept = order[reliability[order] >= _LEAST_RELIABILITY]

    cells = np.s_[:: CELL // STEP, :: CELL // STEP]
    carrier, value = wave.carrier[cells], wave.value[cells]
    ridges = [
        np.angle(carrier) * TURN / (2 * np.pi),
        np.abs(carrier) / RADIANS_PER_RATE,
        np.angle(value) * TURN / (2 * np.pi),
        255 * wave.clarity[cells] * np.minimum(depth[cells] / _RIM, 1),
    ]
    as_bytes = np.rint(np.stack(ridges, axis=-1)).astype(np.int64).astype(np.uint8)
    return Template(minutiae[kept].astype(np.float32), as_bytes)


def _depth(wave: Wave) -> Floats:
    """How many pixels inside the print each sample lies."""
    return ndimage.distance_transform_edt(np.pad(wave.clarity > 0, 1))[1:-1, 1:-1] * STEP - STEP


def _crowding(places: Complexes) -> Floats:
    """1 for a minutia on its own. Noise makes them in twos and in swarms."""
    near = np.exp(-((np.abs(places[:, None] - places) / 12) ** 2))
    return near.sum(axis=1)


def _at(field: NDArray, places: Complexes) -> Floats:
    return ndimage.map_coordinates(field, [places.imag, places.real], order=1, mode="nearest")
