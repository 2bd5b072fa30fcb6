"""The results of measuring a print."""

from fsdist.variables.variable import Variable

VARIABLES: list[Variable] = []
