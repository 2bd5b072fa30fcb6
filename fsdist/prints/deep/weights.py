"""The first three stages of a pretrained ResNet, from the Hugging Face hub or from a folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from fsdist.errors import FsdistError

DEFAULT_NETWORK = "timm/resnet18.a1_in1k"
LAST_STAGE = 3  # the fourth knows objects, not textures

Network = Mapping[str, np.ndarray]

_LAST_STAGE_BLOCKS = 2
_FILE = "model.safetensors"
_NORM_EPSILON = 1e-5


def fetch_network(name: str) -> dict[str, np.ndarray]:
    """Load a ResNet saved by timm or torchvision, and make it small enough to send to workers."""
    try:
        tensors = safetensors.numpy.load_file(_weights_file(name))
        network = {
            f"{layer}.{kind}": array.astype(np.float16)
            for layer in _layers(tensors)
            for kind, array in _folded(tensors, layer).items()
        }
        widths(network)
    except FsdistError:
        raise
    except (KeyError, ValueError, TypeError, safetensors.SafetensorError) as error:
        raise FsdistError(
            f"{name} is not a ResNet as timm saves it ({type(error).__name__}: {error}). "
            f"Give one such as {DEFAULT_NETWORK}."
        ) from None
    return network


def network_title(name: str) -> str:
    """Name a network in a model, where a path on the user's machine has no place."""
    return Path(name).name if _is_path(name) else name


def blocks(network: Network) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each residual block's stage, its name and the names of its convolutions."""
    for stage in range(1, LAST_STAGE + 1):
        index = 0
        while index == 0 or f"layer{stage}.{index}.conv1.weight" in network:
            block = f"layer{stage}.{index}"
            depth = 3 if f"{block}.conv3.weight" in network else 2
            yield stage, block, [f"{block}.conv{number + 1}" for number in range(depth)]
            index += 1
            if (stage, index) == (LAST_STAGE, _LAST_STAGE_BLOCKS):
                return


def widths(network: Network) -> dict[str, int]:
    """Return the channels that each convolution gives, having checked that they all fit."""
    given: dict[str, int] = {}

    def follow(layer: str, channels: int) -> int:
        weight, bias = network[f"{layer}.weight"], network[f"{layer}.bias"]
        if weight.ndim != 4 or weight.shape[1] != channels or bias.shape != weight.shape[:1]:
            raise ValueError(f"{layer} has the wrong shape")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError(f"{layer} is not finite")
        return given.setdefault(layer, len(weight))

    channels = follow("conv1", 1)
    for _, block, layers in blocks(network):
        shortcut = f"{block}.downsample.0"
        bypassed = follow(shortcut, channels) if f"{shortcut}.weight" in network else channels
        for layer in layers:
            channels = follow(layer, channels)
        if channels != bypassed:
            raise ValueError(f"{block} has the wrong shape")
    return given


def _is_path(name: str) -> bool:
    return Path(name).exists() or name.startswith((".", "/", "~")) or name.count("/") != 1


def _weights_file(name: str) -> Path:
    if _is_path(name):
        path = Path(name).expanduser()
        file = path / _FILE if path.is_dir() else path
        if not file.is_file():
            raise FsdistError(
                f"{file}: no such file. Give a folder that holds {_FILE}, "
                f"or a name on the Hugging Face hub such as {DEFAULT_NETWORK}."
            )
        return file
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(hf_hub_download(name, _FILE))
    except Exception as error:  # the hub's errors and those of its HTTP client share no base
        raise FsdistError(
            f"{name} cannot be fetched from the Hugging Face hub ({type(error).__name__}). Check "
            f"the name and the connection, or give --network a folder that holds {_FILE}."
        ) from None


def _layers(tensors: Network) -> Iterator[str]:
    yield "conv1"
    for _, block, layers in blocks(tensors):
        yield from layers
        if f"{block}.downsample.0.weight" in tensors:
            yield f"{block}.downsample.0"


def _folded(tensors: Network, layer: str) -> dict[str, np.ndarray]:
    """Merge a convolution with the batch norm after it. The first then takes grey, not colour."""
    norm = layer.replace("conv", "bn").replace("downsample.0", "downsample.1")
    gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + _NORM_EPSILON)
    weight = tensors[f"{layer}.weight"] * gain[:, None, None, None]
    return {
        "weight": weight.sum(axis=1, keepdims=True) if layer == "conv1" else weight,
        "bias": tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * gain,
    }
