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
    Variable("gland_density", "Gland density", "Sweat glands for each square mm of skin", "1/mm^2"),
    Variable(
        "print_agreement",
        "Print agreement",
        "The correlation of the outer and the inner print, from -1 to 1; low in a fake",
    ),
]

FAKE_SIGNS = tuple(variable.name for variable in _FAKE_SIGNS)

VARIABLES = [*_FAKE_SIGNS]
