from functools import partial

import numpy as np
import pytest
import safetensors.numpy

from fsdist.errors import FsdistError
from fsdist.prints.deep.descriptor import describe_with, length_of
from fsdist.prints.deep.weights import fetch_network
from fsdist.prints.texture.variants import VARIANT_COUNT
from fsdist.prints.texture.vectors import variant_vectors_by, vector_by
from tests.spoof_stores import grainy_print, write_resnet

torch = pytest.importorskip("torch", reason="torch is needed: install fsdist[deep]")


def plain_resnet(tensors, image, depth):
    """A ResNet as it is published: three colours, and batch norms of their own."""
    weights = {name: torch.from_numpy(array) for name, array in tensors.items()}
    functional = torch.nn.functional

    def layer(maps, conv, norm, stride):
        weight = weights[f"{conv}.weight"]
        maps = functional.conv2d(maps, weight, None, stride, weight.shape[-1] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(maps, *(weights[f"{norm}.{name}"] for name in names))

    maps = layer(torch.from_numpy(image).expand(1, 3, -1, -1), "conv1", "bn1", 2).relu()
    maps = functional.max_pool2d(maps, 3, 2, 1)
    for block, stride in (("layer1.0", 1), ("layer2.0", 2), ("layer3.0", 2)):
        inner = maps
        for number, step in enumerate((stride, 1) if depth == 2 else (1, stride, 1), 1):
            inner = layer(inner.relu(), f"{block}.conv{number}", f"{block}.bn{number}", step)
        if stride == 2:
            maps = layer(maps, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        maps = (maps + inner).relu()
    return maps[0].flatten(1).T.numpy()


@pytest.mark.parametrize("depth", [2, 3])
def test_the_merged_network_equals_the_published_one(tmp_path, depth):
    from fsdist.prints.deep.resnet import ResNet

    tensors = write_resnet(tmp_path, depth)
    image = np.random.default_rng(0).normal(size=(48, 80)).astype(np.float32)
    expected = plain_resnet(tensors, image, depth)
    found = ResNet(fetch_network(str(tmp_path))).activations(image)
    assert np.allclose(found[:, -12:], expected, atol=0.005 * expected.max())


@pytest.mark.parametrize(("side", "ppi"), [(81, 500), (430, 500), (150, 1000), (101, 569)])
def test_prints_of_any_size_get_the_same_length_whatever_their_contrast(tmp_path, side, ppi):
    write_resnet(tmp_path)
    network = fetch_network(str(tmp_path))
    describe = partial(describe_with, network)
    image = grainy_print(np.random.default_rng(0), True, side)
    vector = vector_by(describe, image, ppi)["vector"]
    assert np.allclose(vector, vector_by(describe, image // 2 + 50, ppi)["vector"], atol=0.1)
    variants = variant_vectors_by(describe, image, ppi)["vector"]
    assert variants.shape == (VARIANT_COUNT, length_of(network))
    assert np.isfinite(variants).all()


def test_other_weights_and_missing_folders_are_refused_with_the_cause(tmp_path):
    with pytest.raises(FsdistError, match="no such file"):
        fetch_network(str(tmp_path / "absent"))
    safetensors.numpy.save_file({"embeddings": np.ones(3)}, tmp_path / "model.safetensors")
    with pytest.raises(FsdistError, match="not a ResNet"):
        fetch_network(str(tmp_path))
