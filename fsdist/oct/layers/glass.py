"""The cover glass in one band: the topmost smooth line."""

from fsdist.oct.compiled import Indices, step

_TRIALS = 24
_JUDGES = 48
# Dust and mirror images lie above the glass now and then, but skin never does.
_ABOVE_PENALTY = 1.5

Parabola = tuple[float, float, float]


@step
def follow_glass(first_line: Indices, tolerance: int, glass: Indices) -> bool:
    """Fit a parabola to each column's first line, which is -1 where there is none.

    Where the skin outshines the glass, the first line is the skin. Such columns lie below
    the parabola and have no say. Return whether there is such a line.
    """
    count = len(first_line)
    best, best_support = (0.0, 0.0, -1.0), 0.0
    third = count // 3
    for trial in range(_TRIALS if third else 0):
        a = trial * 7 % _TRIALS * third // _TRIALS
        b = third + trial * 11 % _TRIALS * third // _TRIALS
        c = 2 * third + trial * third // _TRIALS
        if min(first_line[a], first_line[b], first_line[c]) < 0:
            continue
        parabola = _through(a, first_line[a], b, first_line[b], c, first_line[c])
        support = _support(parabola, first_line, tolerance)
        if support > best_support:
            best, best_support = parabola, support
    if best_support <= 0:
        return False
    for _ in range(2):
        best = _refined(best, first_line, tolerance)
    for x in range(count):
        glass[x] = max(int(_at(best, x) + 0.5), 0)
    return True


@step
def _at(parabola: Parabola, x: int) -> float:
    return (parabola[0] * x + parabola[1]) * x + parabola[2]


@step
def _through(a: int, at_a: int, b: int, at_b: int, c: int, at_c: int) -> Parabola:
    slope = (at_b - at_a) / (b - a)
    bend = ((at_c - at_b) / (c - b) - slope) / (c - a)
    return bend, slope - bend * (a + b), at_a - slope * a + bend * a * b


@step
def _support(parabola: Parabola, line: Indices, tolerance: int) -> float:
    support = 0.0
    for x in range(0, len(line), max(1, len(line) // _JUDGES)):
        if line[x] >= 0:
            below = (line[x] - _at(parabola, x)) / tolerance
            support += max(0.0, 1 - below**2) - _ABOVE_PENALTY * (-8 < below < -1)
    return support


@step
def _refined(parabola: Parabola, line: Indices, tolerance: int) -> Parabola:
    """Correct a parabola by least squares on the columns near it."""
    s0 = s1 = s2 = s3 = s4 = r0 = r1 = r2 = 0.0
    for x in range(len(line)):
        off = line[x] - _at(parabola, x)
        if line[x] >= 0 and abs(off) <= tolerance:
            t = float(x)
            s0, s1, s2, s3, s4 = s0 + 1, s1 + t, s2 + t * t, s3 + t * t * t, s4 + t * t * t * t
            r0, r1, r2 = r0 + off, r1 + off * t, r2 + off * t * t
    if s0 < 4:
        return parabola
    xx, xq, qq = s2 - s1 * s1 / s0, s3 - s1 * s2 / s0, s4 - s2 * s2 / s0
    xr, qr = r1 - s1 * r0 / s0, r2 - s2 * r0 / s0
    bend = (qr * xx - xr * xq) / (qq * xx - xq * xq)
    slope = (xr - bend * xq) / xx
    return parabola[0] + bend, parabola[1] + slope, parabola[2] + (r0 - slope * s1 - bend * s2) / s0
