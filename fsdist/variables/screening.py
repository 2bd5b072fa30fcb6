"""The results of screening an OCT volume."""

from fsdist.variables.variable import Variable

VARIABLES: list[Variable] = []
