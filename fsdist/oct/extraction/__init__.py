"""Prints, sweat glands and the signs of a fake finger, from an OCT volume and its layers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"volume": ["extract_prints"]}
)
