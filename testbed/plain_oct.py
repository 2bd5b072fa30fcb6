"""The OCT paper in plain NumPy and SciPy: the baseline for speed, and the reference for tests."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter

Map = NDArray[np.floating]


def column_means(volume: NDArray[np.uint8]) -> Map:
    rows, columns = volume.shape[0] // 3, volume.shape[1] // 3
    whole = volume[: 3 * rows, : 3 * columns]
    return whole.reshape(rows, 3, columns, 3, -1).mean(axis=(1, 3), dtype=np.float32)


def candidates(volume: NDArray[np.uint8], voxel_z_um: float = 2500 / 512) -> tuple[Map, Map]:
    """Take the brightest point as the outer layer, and the steepest rise under it as the inner."""
    means = column_means(volume)
    top = round(30 / voxel_z_um)
    outer = top + gaussian_filter1d(means, 10 / voxel_z_um)[..., top:].argmax(axis=2)
    rise = gaussian_filter1d(means, 25 / voxel_z_um, order=1)
    too_near = np.arange(means.shape[2]) < outer[..., None] + 80 / voxel_z_um
    return outer.astype(float), np.where(too_near, -np.inf, rise).argmax(axis=2).astype(float)


def fit_surface(points: Map, depth: float = 512) -> Map:
    """Train the 2-4-1 network with RPROP: 50 steps, then 50 more that each prune outliers."""
    y, x = np.meshgrid(*(np.linspace(0, 1, size) for size in points.shape), indexing="ij")
    inputs = np.stack([x.ravel(), y.ravel(), np.ones(x.size)])
    known = ~np.isnan(points.ravel())
    kept, targets = inputs[:, known], points.ravel()[known] / depth
    hidden = [1, 0, -0.5, 0, 1, -0.5, 0.7, 0.7, -0.2, 0.7, -0.7, 0.5]
    weights = np.array([*hidden, -0.02, -0.02, 0, 0, np.median(targets) + 0.04])
    steps, last = np.full(17, 0.01), np.zeros(17)

    def forward(at: Map) -> tuple[Map, Map, Map]:
        sums = weights[:12].reshape(4, 3) @ at
        bells = np.exp(-(sums**2))
        return sums, bells, weights[12:16] @ bells + weights[16]

    for step in range(100):
        sums, bells, output = forward(kept)
        error = output - targets
        to_hidden = (-2 * sums * bells * weights[12:16, None] * error) @ kept.T
        gradient = np.concatenate([to_hidden.ravel(), bells @ error, [error.sum()]])
        agreement = gradient * last
        steps *= np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)
        last = np.where(agreement < 0, 0, gradient)
        weights -= np.sign(last) * steps
        if step >= 50:
            near = np.abs(error) <= 0.1 - 0.075 * (step - 50) / 50
            kept, targets = kept[:, near], targets[near]
    return depth * forward(inputs)[2].reshape(points.shape)


def qs1(relief: Map) -> float:
    rows = np.where(np.abs(relief) <= 15, relief, 250).mean(axis=1)
    return 100 - min(100, gaussian_filter1d(rows, 7, radius=5).std() / 2)


def qs2(relief: Map) -> float:
    known = np.nan_to_num(relief, nan=250)
    steps = -np.diff(np.where(np.abs(known) <= 15, known, median_filter(known, 3)), axis=0)
    ratios = steps.mean(axis=1) / np.maximum(steps.std(axis=1), 0.01)
    return 100 - min(100, 10 * (np.abs(ratios) ** 3).sum() ** (1 / 3))


def assess(volume: NDArray[np.uint8]) -> dict[str, float | Map]:
    outer, inner = candidates(volume)
    outer_surface, inner_surface = (fit_surface(each, volume.shape[2]) for each in (outer, inner))
    relief = outer - outer_surface
    return {
        "qs1": qs1(relief),
        "qs2": qs2(relief),
        "d_outer": np.abs(relief).mean(),
        "outer_image": relief,
        "inner_image": inner - inner_surface,
    }
