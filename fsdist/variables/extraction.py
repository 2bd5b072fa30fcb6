"""The results of extracting prints from an OCT volume."""

from fsdist.variables.variable import Variable

_FAKE_SIGNS = [
    Variable(
        "inner_layer_strength",
        "Inner layer",
        "How much brighter it gets again below the outer layer, as a share of that layer's "
        "brightness; near 0 in a solid fake",
    ),
    Variable(
        "extra_layer_strength",
        "Extra layer",
        "The same for a second bright layer, such as the skin under a film; near 0 in a finger",
    ),
    Variable("gland_density", "Gland density", "Sweat glands for each square mm of skin", "1/mm²"),
    Variable(
        "print_agreement",
        "Print agreement",
        "The correlation of the outer and the inner print, from -1 to 1; low in a fake, and "
        "missing where the outer skin is worn smooth",
    ),
]

FAKE_SIGNS = tuple(variable.name for variable in _FAKE_SIGNS)

_PRINT = ("row", "column")

_ARRAYS = [
    Variable(name, label, description, units, "map", dims)
    for name, label, description, units, dims in (
        ("outer_print", "Outer print", "The skin's surface at 500 ppi, ridges dark", "1", _PRINT),
        ("inner_print", "Inner print", "The dermis' edge at 500 ppi, ridges dark", "1", _PRINT),
        ("skin_mask", "Skin", "The pixels of the prints that show skin", "1", _PRINT),
        ("finger_motion", "Finger motion", "g(y) at each B-scan, without ridges", "µm", ("bscan",)),
        ("sideways_motion", "Sideways motion", "Each B-scan's move along x", "µm", ("bscan",)),
        ("gland_y", "Gland y", "Each sweat gland's B-scan", "voxel", ("gland",)),
        ("gland_x", "Gland x", "Each sweat gland's A-scan", "voxel", ("gland",)),
    )
]

VARIABLES = [
    Variable("repaired", "Repaired", "Whether motion was taken out of the prints", kind="boolean"),
    Variable("gland_count", "Sweat glands", "The number of sweat glands found"),
    *_FAKE_SIGNS,
    *_ARRAYS,
]
