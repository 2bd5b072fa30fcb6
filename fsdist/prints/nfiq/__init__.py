"""NFIQ version 1: NIST's quality class of a fingerprint, from 1 (best) to 5 (worst).

The method is NIST's (Tabassi, Wilson and Watson, NISTIR 7151). `stages.py` is the place to start.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
