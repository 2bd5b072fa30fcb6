import numpy as np
import pytest
from PIL import Image

from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import find_volumes
from fsdist.readers.volumes import open_volume


@pytest.fixture
def volume():
    return np.random.default_rng(0).integers(0, 256, (12, 9, 14), np.uint8)


@pytest.fixture
def save_bscans():
    def save(folder, volume, name="{}.bmp", convert=lambda image: image):
        folder.mkdir(parents=True, exist_ok=True)
        for number, bscan in enumerate(volume, 1):
            convert(Image.fromarray(bscan.T.copy())).save(folder / name.format(number))
        return folder

    return save


@pytest.fixture(scope="session")
def read():
    """Read the only volume of a source, holding every slab to the contract."""

    def read(source, rows=5, span=(0, None), **keys):
        layout = FileLayout(**keys)
        (only,) = find_volumes(source, layout).inputs
        with open_volume(only, layout) as opened:
            slabs = list(opened.slabs(rows, *span))
        assert all(slab.flags.c_contiguous and slab.dtype.isnative for slab in slabs)
        assert all(len(slab) == rows for slab in slabs[:-1])
        whole = np.concatenate(slabs)
        count = len(range(opened.shape[0])[slice(*span)])
        assert (whole.shape, whole.dtype) == ((count, *opened.shape[1:]), opened.dtype)
        return whole

    return read


@pytest.fixture(scope="session")
def opened():
    """Return what the only volume of a source says of itself."""

    def opened(source, **keys):
        layout = FileLayout(**keys)
        (only,) = find_volumes(source, layout).inputs
        with open_volume(only, layout) as volume:
            return volume

    return opened
