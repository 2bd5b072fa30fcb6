"""The results of spoof detection."""

from fsdist.variables.variable import Variable

VARIABLES: list[Variable] = []
