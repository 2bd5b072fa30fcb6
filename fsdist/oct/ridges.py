"""How clear each layer's ridges are in each patch of skin, and how far apart they lie.

Over a millimetre or so, ridges are one wave that bends a little, and they show in more than one
of four cues: the depth and the brightness of either layer. Noise, bumps, wrinkles and edges are
none of that. So each patch gets the wave of a human period that the cues have most of. A cue's
clarity is the share of its power in that wave, less the shares in its direction at other
periods, and at its period in the direction that crosses it.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import lean_kernel, step
from fsdist.oct.filters import Map, blur, filtered, resampling

PERIODS_UM = (270, 850)  # of human ridges, from a child's to those next to the joint
PATCH_UM = 660

_PIXEL_UM = 95  # three to the shortest period
_WINDOW_UM = 540  # a Gaussian's deviation: it holds four ridges, which bend little within it
_SHAPE_UM = 180  # a blur of this deviation keeps the finger's shape, and little of the ridges
_CLIP = 3  # in mean absolute values; what stands out more is a stray, or the edge of the skin
_FAINT_UM = 1.5  # root mean square; a relief that is a fraction of a voxel counts for half
_FAINT_SHARE = 0.02  # the same for brightness, as a share of the cue's level
# The same, in those units, for what no skin has but a lost layer or a fruit's cells do: a relief
# of 35 µm outside or 28 µm inside, or a dermis whose brightness varies by 40%.
_STRONGEST = np.array([35 / _FAINT_UM, np.inf, 28 / _FAINT_UM, 0.4 / _FAINT_SHARE])
_BEND = np.radians(22)  # to either side within a window
_PEAK = 1.5  # steps of frequency to either side, over which the window spreads a wave
# What these count against a wave is just enough to cancel the best that chance gives: in the
# streaks of a random profile drawn out along y, and in bumps or a weave of the ridges' size.
_OTHER_PERIODS, _CROSSING = 1.65, 1.0
_BETWEEN = (
    0.15  # directions between the two count a little for it, as ridges bend and a weave does not
)
_OTHER_LAYER = 0.5  # the say of its cues in the choice of a layer's wave
_RUN_ON = 1.3  # in patches: the deviation over which clarity is averaged
_COVERED = 0.4  # of a patch's window

# The frequencies that are tried, in steps at which a peak is three wide. A real map's spectrum
# is symmetric, so half of it will do.
_STEP = 1 / 2500  # cycles a µm
_STEPS = 11
_Y, _X = (each.ravel() for each in np.mgrid[-_STEPS : _STEPS + 1, : _STEPS + 1])
_RADIUS = np.hypot(_Y, _X) + 1e-9
_HALF = np.where(_X, 1, 0.5).astype(np.float32)
_FREQUENCY = (_RADIUS * _STEP * _HALF).astype(np.float32)
_HUMAN = np.flatnonzero(
    (_RADIUS * _STEP * PERIODS_UM[0] < 1) & (_RADIUS * _STEP * PERIODS_UM[1] > 1)
)


class Ridges(NamedTuple):
    """Maps of equal patches that cover the field. Clarities are from 0 to 1, NaN off the layer."""

    outer: Map
    inner: Map
    period_um: Map


def find_ridges(cues: Map, field_um: tuple[float, float]) -> Ridges:
    """Look for ridges in four maps with axes (y, x), which are NaN where a layer is not.

    They are the outer layer's depth in µm, its brightness above black, and the same two of the
    inner layer.
    """
    waves, inside = _waves(cues, field_um)
    y_weights, y_waves = _windows(waves.shape[1], field_um[0])
    x_weights, x_waves = _windows(waves.shape[2], field_um[1])
    cover = filtered(inside, y_weights, x_weights)
    variance = filtered(waves * waves, y_weights, x_weights)

    spectra = y_waves.T @ (waves @ x_waves)
    spectra = spectra.reshape(4, len(y_weights), _STEPS + 1, 2, len(x_weights), 2 * (_STEPS + 1))
    found = np.empty((5, *cover.shape[1:]), np.float32)
    _judge_patches(spectra, cover, variance, *_votes(), np.empty((6, len(_HALF)), "f4"), found)
    # Ridges run on into the next patch.
    smooth = blur(found[:4], _RUN_ON)
    outer, inner = np.where(found[2:4] > 0, smooth[:2] / (smooth[2:] + 1e-9), np.float32(np.nan))
    return Ridges(outer, inner, found[4])


@lean_kernel
def _judge_patches(
    spectra: Map, cover: Map, variance: Map, votes: Map, within: Map, work: Map, found: Map
) -> None:
    """Find each layer's clarity times its cover, that cover, and the period in the clearer."""
    shares, pooled, clarity = work, work[4], work[5]
    for y in range(cover.shape[1]):
        for x in range(cover.shape[2]):
            for cue in range(4):
                for k_y in range(_STEPS + 1):
                    # The waves up and down y are conjugates, and share their four products.
                    even, odd = spectra[cue, y, k_y, 0, x], spectra[cue, y, k_y, 1, x]
                    up, down = (_STEPS + k_y) * (_STEPS + 1), (_STEPS - k_y) * (_STEPS + 1)
                    for k_x in range(_STEPS + 1):
                        a, b = even[2 * k_x], even[2 * k_x + 1]
                        c, d = odd[2 * k_x], odd[2 * k_x + 1]
                        shares[cue, up + k_x] = (a - d) * (a - d) + (b + c) * (b + c)
                        shares[cue, down + k_x] = (a + d) * (a + d) + (b - c) * (b - c)
                total = _dot(shares[cue], _HALF) + cover[cue, y, x] / 2 + 1e-6
                total *= 1 + (variance[cue, y, x] / _STRONGEST[cue] ** 2) ** 3
                scale = np.float32((cover[cue, y, x] > _COVERED) / total)
                for k in range(len(_HALF)):
                    shares[cue, k] *= scale

            # There may be two rows of papillae to each outer ridge, so each layer has its own wave.
            clearest = -1.0
            for layer in range(2):
                own, other = 2 * layer, 2 - 2 * layer
                for k in range(len(_HALF)):
                    pooled[k] = shares[own, k] + shares[own + 1, k]
                    pooled[k] += np.float32(_OTHER_LAYER) * (
                        shares[other, k] + shares[other + 1, k]
                    )
                wave = 0
                for index in range(len(_HUMAN)):
                    wave = index if pooled[_HUMAN[index]] > pooled[_HUMAN[wave]] else wave
                for cue in range(4):
                    clarity[cue] = max(_dot(shares[cue], votes[wave]), 0)
                # One cue alone can show a wave by chance, so it counts for half without a second.
                first = max(clarity[own], clarity[own + 1])
                second = max(
                    min(clarity[own], clarity[own + 1]), clarity[other], clarity[other + 1]
                )
                weight = found[2 + layer, y, x] = cover[own, y, x] * (cover[own, y, x] > _COVERED)
                found[layer, y, x] = (first + min(first, second)) / 2 * weight
                if first > clearest:
                    for k in range(len(_HALF)):
                        pooled[k] *= pooled[k] * within[wave, k]
                    period = _dot(pooled, _HALF) / (_dot(pooled, _FREQUENCY) + 1e-30)
                    clearest, found[4, y, x] = first, period


@step
def _dot(first: Map, second: Map) -> float:
    total = np.float32(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return float(total)


def _waves(cues: Map, field_um: tuple[float, float]) -> tuple[Map, np.ndarray]:
    """Keep the wavelengths of ridges, in units of a faint cue. Also tell where each is known."""
    known, pixels = cues == cues, [max(1, round(um / _PIXEL_UM)) for um in field_um]
    axes = [resampling(a, b, 0.35 * a / b) for a, b in zip(cues.shape[1:], pixels, strict=True)]
    share = filtered(known, *axes)
    inside = (share > 0.5).astype(np.float32)
    waves = filtered(np.where(known, cues, 0), *axes) / (share + 1e-6) * inside
    count = inside.sum(axis=(1, 2), keepdims=True) + 1
    faint = _FAINT_SHARE * np.abs(waves.sum(axis=(1, 2), keepdims=True)) / count + 1e-30
    faint[::2] = _FAINT_UM
    scale = inside / (blur(inside, _SHAPE_UM / _PIXEL_UM) + 1e-6)
    for _ in range(2):  # once would leave the finger's curvature, and its slope at the edges
        waves -= blur(waves, _SHAPE_UM / _PIXEL_UM) * scale
    limit = _CLIP * np.abs(waves).sum(axis=(1, 2), keepdims=True) / count
    return np.minimum(np.maximum(waves, -limit), limit) / faint, inside


@lru_cache(maxsize=32)
def _windows(pixels: int, field_um: float) -> tuple[Map, Map]:
    """Return each patch's weights along one axis, and its waves as real and imaginary columns."""
    patches = max(1, round(field_um / PATCH_UM))
    at = (np.arange(pixels) + 0.5) * field_um / pixels
    off = at - (np.arange(patches)[:, None] + 0.5) * field_um / patches
    weights = np.exp(-((off / _WINDOW_UM) ** 2)) * (np.abs(off) < 3 * _WINDOW_UM)
    weights /= weights.sum(axis=1, keepdims=True)
    turns = _STEP * np.arange(_STEPS + 1)[:, None] * at
    # So scaled, a spectrum adds up to the variance.
    waves = np.sqrt(weights * _STEP * field_um / pixels)[:, None] * np.exp(-2j * np.pi * turns)
    waves = waves.reshape(-1, pixels).astype(np.complex64)
    return weights.astype(np.float32, order="F"), waves.T.copy().view(np.float32)


@cache
def _votes() -> tuple[Map, Map]:
    """Return for each human wave what each frequency counts for it, and which are part of it."""
    y, x, radius = _Y[_HUMAN, None], _X[_HUMAN, None], _RADIUS[_HUMAN, None]
    across = np.abs(y * _X - x * _Y) / radius
    direction = across <= np.maximum(_PEAK, _RADIUS * np.sin(_BEND))
    period = np.abs(_RADIUS - radius) <= _PEAK
    crossing = across >= _RADIUS * np.cos(_BEND)
    votes = np.where(
        direction,
        np.where(period, 1, -_OTHER_PERIODS),
        period * np.where(crossing, -_CROSSING, _BETWEEN),
    )
    return (votes * _HALF).astype(np.float32), (direction * period).astype(np.float32)
