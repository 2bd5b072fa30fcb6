"""The results of measuring a print."""

from fsdist.variables.variable import Variable

_OF_HISTOGRAM = "of the equalised histogram"

_STATISTICS = [
    Variable("energy", "Energy", f"The sum of squared shares {_OF_HISTOGRAM}"),
    Variable("entropy", "Entropy", f"The entropy {_OF_HISTOGRAM}", "bit"),
    Variable("mean", "Mean", f"The mean grey level {_OF_HISTOGRAM}"),
    Variable("variance", "Variance", f"The variance {_OF_HISTOGRAM}"),
    Variable("skewness", "Skewness", f"The skewness {_OF_HISTOGRAM}"),
    Variable("kurtosis", "Kurtosis", f"The kurtosis {_OF_HISTOGRAM}, with no 3 taken off"),
]
_QUALITY = [Variable("nfiq", "NFIQ", "NIST's image quality class, from 1 (best) to 5 (worst)")]
_PORES = [
    Variable("pore_count", "Pore count", "The number of sweat pores found"),
    Variable(
        "pore_frequency",
        "Pore frequency",
        "The energy of the grey level's ripple along the ridges, at the spacing of pores",
    ),
]

_MAPS = [
    Variable(
        "pore_places", "Pores", "The row and column of each pore", "pixel", "map", ("pore", "axis")
    )
]

VARIABLES: list[Variable] = [*_STATISTICS, *_QUALITY, *_PORES, *_MAPS]

# Users' models take these in this order, so the list never changes.
PAPER_FEATURES = (
    *("energy", "entropy", "mean", "variance", "skewness", "kurtosis"),
    *("nfiq", "pore_count", "pore_frequency"),
)
FEATURE_GROUPS = {
    group: tuple(variable.name for variable in variables)
    for group, variables in {
        "statistics": _STATISTICS,
        "quality": _QUALITY,
        "pores": _PORES,
    }.items()
}
