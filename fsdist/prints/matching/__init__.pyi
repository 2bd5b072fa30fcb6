from .images import compare as compare
from .images import minutiae as minutiae
