"""Small stores and sources for tests of the machinery."""

import numpy as np
import pandas as pd
from PIL import Image

import fsdist
from fsdist.profile.scanner import BUILT_IN
from fsdist.store.views.table import read_table

SCANNER = "oct-finger"
SHAPE = (120, 120, 256)


def write_volumes(folder, count, shape=SHAPE, first_seed=0):
    """Write simulated volumes named v00, v01 and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        volume, _ = fsdist.simulate_volume(first_seed + number, "none", BUILT_IN[SCANNER], shape)
        np.save(folder / f"v{number:02}.npy", volume)
    return folder


def write_ridges(folder, count, first_seed=0):
    """Write images of noisy ridges, each of its own size, named p00, p01 and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rng = np.random.default_rng(first_seed + number)
        y, x = np.mgrid[: 150 + number, :140]
        ridges = np.sin(np.hypot(y - rng.uniform(0, 150), x + 40) * 0.7)
        pixels = (128 + 90 * ridges + rng.normal(0, 8, y.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"p{number:02}.png")
    return folder


def screened(source, store, **options):
    """Ingest and screen, and return the table."""
    fsdist.ingest_oct(source, store, scanner=SCANNER, **options)
    fsdist.screen(store, **options)
    return read_table(store)


def shard_of(store, scan):
    """Return the file that holds a volume's voxels."""
    from fsdist.store.digests import scan_key

    (shard,) = store.glob(f"volumes/{scan_key(scan)}-*/c.0.0.0")
    return shard


def flip_bit(file, position=None):
    content = bytearray(file.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 4
    file.write_bytes(content)


def traces(store, *needles):
    """Return the files of a store that hold any of these bytes, or are named after them."""

    def content(file):
        if ".parquet" in file.suffixes:
            return pd.read_parquet(file).to_csv().encode()
        return file.read_bytes() + bytes(file.relative_to(store))

    files = [file for file in store.rglob("*") if file.is_file() and "removals" not in file.parts]
    return [file for file in files if any(needle in content(file) for needle in needles)]


def files_in(folder):
    """Name each file below `folder` with its time and size, to see that nothing is rewritten."""
    return {f: (f.stat().st_mtime_ns, f.stat().st_size) for f in folder.rglob("*") if f.is_file()}


def save_volume(file, seed, shape=(7, 5, 4), dtype=np.uint8):
    """Save noise. A longer volume of the same seed begins with the shorter."""
    file.parent.mkdir(parents=True, exist_ok=True)
    volume = np.random.default_rng(seed).uniform(0, 255, shape).astype(dtype)
    np.save(file, volume)
    return volume
