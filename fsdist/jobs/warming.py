"""Compiling the kernels ahead of the jobs, each half on another worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def compiling_kernels(client: "Client") -> Iterator[None]:
    """Fill numba's cache while the block runs. In a job, every worker would compile them all."""
    halves = [client.submit(half, pure=False) for half in (_volume_kernels, _print_kernels)]
    yield
    client.gather(halves)


def _volume_kernels() -> None:
    from fsdist.oct.assessment import assess
    from fsdist.oct.extraction import extract_prints
    from fsdist.simulate.oct.volume import simulate_volume

    volume, _ = simulate_volume(0, "shaken")
    assess(volume)
    extract_prints(volume)


def _print_kernels() -> None:
    from fsdist.prints.measures import measure_print
    from fsdist.prints.texture.vectors import texture_of
    from fsdist.simulate.prints.files import subject_prints

    _, pixels = next(subject_prints(1, 0, 1, [500], ["normal"]))
    measure_print(pixels, 500)
    texture_of(pixels, 500)
