"""The paper's 2-4-1 network of Gaussian units, fitted to the main cluster of candidate points.

Sousedik and Busch (2014), section 3.3, take 100 steps of backpropagation over all points. The
same network gets at least as close in a few steps this way: prune outliers against a quadric,
start the units along the quadric's axes, and run Levenberg-Marquardt on means of blocks.
"""

import numpy as np

from fsdist.oct.compiled import Curve, Map, kernel, step

UNITS = 4
WEIGHTS = 4 * UNITS + 1  # for each unit: x, y, bias and output; then the output's bias
PRUNING = (0.1, 0.07, 0.045, 0.025)  # d_max, as a share of the paper's depth
_FEWEST_POINTS = 12
_SAMPLES = 33  # along each side, for the quadric
_BLOCKS = 11  # along each side, for the network
_STEPS = 6
_WIDTH = 0.9  # of the first units; broad ones leave the ridges alone
_INFLECTION = 0.5**0.5


@kernel
def fit_network(points: Map, unit: float) -> Map:
    """Return the smooth surface through a tile's points, or NaN if they are too few.

    `unit` is the length of the paper's A-scan, 2.5 mm, in the points' voxels.
    """
    surface = np.empty(points.shape, np.float32)
    quadric, weights = np.zeros(6), np.zeros(WEIGHTS)
    normal, work = np.empty((WEIGHTS, WEIGHTS + 1)), np.empty((WEIGHTS + 2, WEIGHTS + 1))
    blocks = np.zeros((4, _BLOCKS * _BLOCKS))
    slopes = np.empty((WEIGHTS + 1, _BLOCKS * _BLOCKS))
    reach = _prune(points, unit, quadric, normal)
    if _average_blocks(points, unit, quadric, reach, blocks) >= _FEWEST_POINTS:
        _start_along_axes(quadric, weights)
        _descend(blocks, weights, slopes, normal, work)
    else:
        weights[WEIGHTS - 1] = np.nan
    rows, columns = points.shape
    for y in range(rows):
        for x in range(columns):
            surface[y, x] = unit * _output(weights, _centred(x, columns), _centred(y, rows))
    return surface


@step
def _centred(index: int, count: int) -> float:
    return (index + 0.5) / count - 0.5


@step
def _bell(t: float) -> float:
    """Return exp(-t²) to seven places, in a form that vectorises."""
    u = min(t * t, 32.0) / 32
    value = 1 - u * (1 - u * (1 / 2 - u * (1 / 6 - u * (1 / 24 - u * (1 / 120 - u / 720)))))
    value *= value
    value *= value
    value *= value
    value *= value
    return value * value


@step
def _output(weights: Curve, x: float, y: float) -> float:
    z = weights[WEIGHTS - 1]
    for first in range(0, 4 * UNITS, 4):
        t = weights[first] * x + weights[first + 1] * y + weights[first + 2]
        z += weights[first + 3] * _bell(t)
    return z


@step
def _quadric_at(quadric: Curve, x: float, y: float) -> float:
    along_x = quadric[1] + quadric[3] * x + quadric[4] * y
    return quadric[0] + along_x * x + (quadric[2] + quadric[5] * y) * y


@step
def _prune(points: Map, unit: float, quadric: Curve, normal: Curve) -> float:
    """Fit a quadric to ever fewer outliers, and return the last d_max."""
    rows, columns = points.shape
    reach = np.inf
    for d_max in PRUNING:
        for i in range(6):
            for j in range(7):
                normal[i, j] = 1e-6 * (i == j)
        distance = 0.0
        for y in range(0, rows, max(1, rows // _SAMPLES)):
            v = _centred(y, rows)
            n = u1 = u2 = u3 = u4 = z0 = z1 = z2 = 0.0
            for x in range(0, columns, max(1, columns // _SAMPLES)):
                u, z = _centred(x, columns), points[y, x] / unit
                off = abs(z - _quadric_at(quadric, u, v))
                if off <= reach:
                    n, u1, u2, u3, u4 = n + 1, u1 + u, u2 + u * u, u3 + u**3, u4 + u**4
                    z0, z1, z2, distance = z0 + z, z1 + z * u, z2 + z * u * u, distance + off
            # The terms are 1, x, y, xx, xy and yy: a power of x times a power of y.
            of_x, of_y = (0, 1, 0, 2, 1, 0), (1.0, 1.0, v, 1.0, v, v * v)
            moments, targets = (n, u1, u2, u3, u4), (z0, z1, z2)
            for i in range(6):
                normal[i, 6] += of_y[i] * targets[of_x[i]]
                for j in range(6):
                    normal[i, j] += of_y[i] * of_y[j] * moments[of_x[i] + of_x[j]]
        # A scan that is all outliers keeps its nearer points.
        reach = d_max if reach == np.inf else max(d_max, 1.5 * distance / normal[0, 0])
        _solve(normal, 6, quadric)
    return reach


@step
def _average_blocks(points: Map, unit: float, quadric: Curve, reach: float, blocks: Curve) -> int:
    """Reduce the kept points to x, y, z and a weight for each block. Return their number."""
    rows, columns = points.shape
    for y in range(rows):
        v = _centred(y, rows)
        for across in range(_BLOCKS):
            count = sum_x = sum_off = 0.0
            for x in range(across * columns // _BLOCKS, (across + 1) * columns // _BLOCKS):
                u = _centred(x, columns)
                off = points[y, x] / unit - _quadric_at(quadric, u, v)
                if abs(off) <= reach:
                    count, sum_x, sum_off = count + 1, sum_x + u, sum_off + off
            block = y * _BLOCKS // rows * _BLOCKS + across
            blocks[0, block] += sum_x
            blocks[1, block] += count * v
            blocks[2, block] += sum_off
            blocks[3, block] += count
    kept = 0.0
    for block in range(blocks.shape[1]):
        count = max(blocks[3, block], 1.0)
        u, v = blocks[0, block] / count, blocks[1, block] / count
        kept += blocks[3, block]
        blocks[0, block], blocks[1, block] = u, v
        blocks[2, block] = blocks[2, block] / count + _quadric_at(quadric, u, v)
        blocks[3, block] = np.sqrt(blocks[3, block] / (rows * columns))
    return int(kept)


@step
def _start_along_axes(quadric: Curve, weights: Curve) -> None:
    """Along each axis, the top of one bell can give the bend and the flank of another the slope."""
    angle = np.arctan2(quadric[4], quadric[3] - quadric[5]) / 2
    for unit in range(UNITS):
        heading = angle + unit % 2 * np.pi / 2
        weights[4 * unit] = _WIDTH * np.cos(heading)
        weights[4 * unit + 1] = _WIDTH * np.sin(heading)
        weights[4 * unit + 2] = unit // 2 * _INFLECTION
    weights[WEIGHTS - 1] = quadric[0]


@step
def _descend(blocks: Curve, weights: Curve, slopes: Curve, normal: Curve, work: Curve) -> None:
    trial, change = work[WEIGHTS], work[WEIGHTS + 1]
    damping = 1e-7
    error = _linearise(blocks, weights, slopes)
    improved = True
    for _ in range(_STEPS):
        for i in range(WEIGHTS):
            for j in range(i, WEIGHTS + 1 if improved else 0):
                left, right, product = slopes[i], slopes[j], 0.0
                for block in range(len(left)):
                    product += left[block] * right[block]
                normal[i, j] = product
            for j in range(WEIGHTS + 1):
                work[i, j] = normal[min(i, j), max(i, j)] + damping * (i == j)
        _solve(work, WEIGHTS, change)
        for i in range(WEIGHTS):
            trial[i] = weights[i] + change[i]
        trial_error = _linearise(blocks, trial, slopes)
        improved = trial_error < error
        damping = max(damping / 3, 1e-7) if improved else damping * 30
        if improved:
            error = trial_error
            for i in range(WEIGHTS):
                weights[i] = trial[i]


@step
def _linearise(blocks: Curve, weights: Curve, slopes: Curve) -> float:
    """Fill `slopes` with the Jacobian and then the residuals, and return the squared error."""
    xs, ys, zs, shares, left = blocks[0], blocks[1], blocks[2], blocks[3], slopes[WEIGHTS]
    for block in range(len(xs)):
        slopes[WEIGHTS - 1, block] = shares[block]
        left[block] = shares[block] * (zs[block] - weights[WEIGHTS - 1])
    for first in range(0, 4 * UNITS, 4):
        a, b, c, height = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
        for block in range(len(xs)):
            t = a * xs[block] + b * ys[block] + c
            bell = shares[block] * _bell(t)
            flank = -2 * t * height * bell
            slopes[first, block], slopes[first + 1, block] = flank * xs[block], flank * ys[block]
            slopes[first + 2, block], slopes[first + 3, block] = flank, bell
            left[block] -= height * bell
    error = 0.0
    for block in range(len(xs)):
        error += left[block] ** 2
    return error


@step
def _solve(system: Curve, size: int, solution: Curve) -> None:
    """Solve a positive definite system, whose right side is its last column, in place."""
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = system[pivot, row] / system[pivot, pivot]
            for column in range(row, size + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(size - 1, -1, -1):
        rest = system[row, size]
        for column in range(row + 1, size):
            rest -= system[row, column] * solution[column]
        solution[row] = rest / system[row, row]
