"""The results of extracting prints from an OCT volume."""

from fsdist.variables.variable import Variable

VARIABLES: list[Variable] = []
