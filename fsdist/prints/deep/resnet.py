"""The forward pass of a ResNet whose batch norms are merged into its convolutions."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn import functional

from fsdist.prints.deep.weights import LAST_STAGE, Network, blocks
from fsdist.prints.texture.cells import Floats

STRIDE = 16  # pixels from one place of the last stage to the next


class ResNet:
    def __init__(self, network: Network) -> None:
        self._blocks = list(blocks(network))
        self._tensors = {
            name: torch.from_numpy(np.array(array)).float() for name, array in network.items()
        }

    def activations(self, image: Floats) -> Floats:
        """Return what the last stage gives within and after each block, as (places, channels)."""
        kept = []
        with _one_thread(), torch.inference_mode():
            maps = self._convolve(torch.from_numpy(image)[None, None], "conv1", stride=2)
            maps = maps.contiguous(memory_format=torch.channels_last)
            maps = functional.max_pool2d(maps, 3, stride=2, padding=1).relu_()
            for stage, block, layers in self._blocks:
                stride = 2 if stage > 1 and block.endswith(".0") else 1
                shortcut = f"{block}.downsample.0"
                has_shortcut = f"{shortcut}.weight" in self._tensors
                bypassed = self._convolve(maps, shortcut, stride) if has_shortcut else maps
                for layer in layers:
                    maps = self._convolve(maps, layer, stride if layer == layers[-2] else 1)
                    if layer == layers[-1]:
                        maps += bypassed
                    maps.relu_()
                    if stage == LAST_STAGE and layer in layers[-2:]:
                        kept.append(maps[0].flatten(1).T)
            return torch.cat(kept, dim=1).numpy()

    def _convolve(self, maps: torch.Tensor, layer: str, stride: int) -> torch.Tensor:
        weight, bias = self._tensors[f"{layer}.weight"], self._tensors[f"{layer}.bias"]
        return functional.conv2d(maps, weight, bias, stride, padding=weight.shape[-1] // 2)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The cluster already has a worker on each core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
