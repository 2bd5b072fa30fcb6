"""Write the stores and models that later releases must open, from simulated scans.

Run it with the release to be kept:  python make.py 0.1.0.tar.xz
"""

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import fsdist

PROFILE = """
voxel_um = { y = 20, x = 20, z = 10 }
cover_glass = false
[thresholds]
max_tremor_um = 6.5
"""


def volumes(kept, work):
    (work / "scanner.toml").write_text(PROFILE)
    profile, source, store = work / "scanner.toml", work / "volumes", kept / "oct"
    source.mkdir()
    for seed, defect in enumerate(["none", "shaken", "none"]):
        volume, _ = fsdist.simulate_volume(seed, defect, profile, (60, 54, 150))
        np.save(source / f"v{seed}.npy", volume)
    (source / "broken.npy").write_bytes(b"no array")
    table = pd.DataFrame({"scan": ["v0", "v1", "v2"], "subject": ["007", "7", "gone"]})
    # Names that a later release may want for itself.
    table.assign(age=[30, 41.5, 52], finding="scar", model="X1").to_csv(work / "t.csv", index=False)
    fsdist.ingest_oct(source, store, scanner=profile, metadata=work / "t.csv")
    fsdist.remove(store, ["v2"])
    fsdist.extract(store, kept / "extracted")
    maps = fsdist.open_results(store, maps=True)
    np.savez(kept / "maps.npz", **{n: maps[n].values for n in maps if maps[n].ndim > 1})

    fsdist.write_volumes(work / "fakes", 24, scanner=profile, shape=(90, 90, 150), fakes=0.5)
    truth = work / "fakes/truth.csv"
    fsdist.ingest_oct(work / "fakes", work / "signs", scanner=profile, metadata=truth)
    fsdist.train(work / "signs", kept / "signs.model")


def prints(kept, work):
    source, store = work / "prints", kept / "prints"
    fsdist.write_prints(source, subjects=6, frames=1, resolutions=[500], pressures=["normal"])
    fsdist.ingest_prints(source, work / "all", metadata=source / "truth.csv")
    for file in sorted(source.rglob("*.png"))[::6]:
        copy = work / "few" / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    fsdist.ingest_prints(work / "few", store, metadata=source / "truth.csv")
    for method in ("paper", "texture"):
        fsdist.train(work / "all", kept / f"{method}.model", method=method, include_test=True)
        fsdist.detect(store, kept / f"{method}.model")
        fsdist.export(store, kept / f"{method}.parquet")
    scans = fsdist.query(store, "SELECT scan FROM scans")["scan"]
    sums = [np.asarray(Image.open(work / f"few/{scan}.png")).sum() for scan in scans]
    pd.DataFrame({"scan": scans, "sum": sums}).to_csv(kept / "pixel-sums.csv", index=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as work:
        volumes(Path(kept), Path(work))
        prints(Path(kept), Path(work))
        for name in ("oct", "prints", "extracted"):
            fsdist.export(Path(kept, name), Path(kept, f"{name}.parquet"))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(kept, ".")
