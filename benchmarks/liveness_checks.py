"""What a detector that was trained on Biometrika says of images unlike its training."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image
from scipy.ndimage import gaussian_filter

import fsdist
from benchmarks.measuring import Figure, real_data
from fsdist.prints.images import resample
from fsdist.prints.texture.variants import compressed

SIZE = 312, 372  # of a Biometrika print


def images_in(folder):
    return [np.array(Image.open(file).convert("L")) for file in sorted(folder.rglob("*.png"))]


def in_the_frame(image):
    """Crop or pad about the middle to a Biometrika print's size, so that the size says nothing."""
    image = np.pad(image, SIZE[1], "edge")
    top, left = (np.array(image.shape) - SIZE[::-1]) // 2
    return image[top : top + SIZE[1], left : left + SIZE[0]]


def no_prints(rng):
    folder = Path(skimage.data.__file__).parent
    files = sorted([*folder.glob("*.png"), *folder.glob("*.jpg")])
    photographs = [np.array(Image.open(file).convert("L").resize(SIZE)) for file in files]
    blurs = np.linspace(0.8, 6, 20)
    noises = [gaussian_filter(rng.normal(size=SIZE[::-1]), blur) for blur in blurs]
    return photographs + [np.uint8((128 + 45 * n / n.std()).clip(0, 255)) for n in noises]


def hidden_spoofs(rng, lives, spoofs):
    """Put a spoof beside three live fingers, or one: in a row, in a square, and in one frame."""
    for spoof in spoofs[::10]:
        four = list(rng.permutation([spoof, *rng.choice(lives, 3)]))
        middles = [image[93:279, 78:234] for image in four]
        yield np.hstack(four)
        yield np.block([four[:2], four[2:]])
        yield np.block([middles[:2], middles[2:]])
        yield np.vstack([rng.choice(lives), spoof])


def figures_of(model, data) -> Iterator[Figure]:
    def share(images, *predictions):
        said = [model.score(image, 500)["prediction"].item() for image in images]
        return f"{sum(word in predictions for word in said)} of {len(said)}"

    rng, prints = np.random.default_rng(0), data / "prints"
    lives, spoofs = (images_in(prints / "biometrika/Testing" / kind) for kind in ("Live", "Spoof"))
    yield Figure("Photographs and noise called live", share(no_prints(rng), "live"), "none", "real")
    hidden = hidden_spoofs(rng, lives, spoofs)
    yield Figure("A spoof among live fingers called live", share(hidden, "live"), "none", "real")
    others = [resample(image, 1000, 500) for image in images_in(prints / "hiscan")]
    others += images_in(prints / "fvc2002")
    others = [in_the_frame(image) if n % 2 else image for n, image in enumerate(others)]
    answered = share(others, "live", "spoof")
    yield Figure("Other sensors' prints answered, half of them resized", answered, "5%", "real")
    yield Figure("Own sensor's prints declined", share(lives + spoofs, ""), "1%", "real")
    lossy = [compressed(image, 500) for image in lives + spoofs]
    yield Figure("The same after JPEG at quality 75", share(lossy, ""), "1%", "real")
    glue = images_in(prints / "wood-glue")
    yield Figure("Wood glue of another collection called live", share(glue, "live"), "15%", "real")


def figures() -> Iterator[Figure]:
    if (data := real_data()) is None:
        return
    with tempfile.TemporaryDirectory() as scratch:
        store, model = Path(scratch, "store"), Path(scratch, "model")
        training = data / "prints/biometrika/Training"
        fsdist.ingest_prints(training, store, ppi=500, pattern="{finger}_{impression}")
        fsdist.train(store, model)
        yield from figures_of(fsdist.load_model(model), data)
