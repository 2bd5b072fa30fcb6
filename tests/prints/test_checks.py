import numpy as np
import pytest
from PIL import Image, ImageDraw

from fsdist.liveness.checks import NO_FINGERPRINT, SEVERAL_FINGERS, Appearance, Checks
from fsdist.liveness.training.limits import Altered, fit_checks
from fsdist.prints.images import resample
from fsdist.prints.texture.variants import compressed
from fsdist.prints.texture.vectors import texture_of
from fsdist.simulate.prints.files import subject_prints
from tests.spoof_stores import blurred_noise

Y, X = np.indices((300, 260))


@pytest.fixture(scope="module")
def fingers():
    return [image for _, image in subject_prints(1, 0, 1, [500], ["normal"])]


def appearance(images, ppi=500):
    found = [texture_of(image, ppi) for image in images]
    vector, checks, sensor = (np.float32([each[name] for each in found]) for name in found[0])
    return Appearance(vector, sensor, checks[:, 0], *(checks[:, 1:3].T > 0), checks[:, 3])


def causes(*images, ppi=500):
    """Why a model with no trained checks declines each image that it would call live."""
    return Checks().causes(appearance(images, ppi), np.ones(len(images)), False).tolist()


def middle(image):
    rows, columns = image.shape
    return image[rows // 2 - 80 : rows // 2 + 80, columns // 2 - 60 : columns // 2 + 60]


def test_one_finger_passes_whole_cropped_turned_compressed_or_with_a_dead_line(fingers):
    lined = fingers[0].copy()
    lined[:, lined.shape[1] // 2] = 0
    others = middle(fingers[0]), fingers[0].T, compressed(fingers[0], 500), lined
    assert set(causes(*fingers, *others)) == {None}
    assert causes(resample(fingers[0], 500, 1000), ppi=1000) == [None]


@pytest.mark.parametrize("blur", [1.5, 2, 3, 5])
def test_blurred_noise_is_no_fingerprint(blur):
    assert causes(blurred_noise(np.random.default_rng(0), blur, 300)) == [NO_FINGERPRINT]


@pytest.mark.parametrize(
    "distance", [X, 0.6 * X + 0.8 * Y, np.hypot(X - 130, Y - 150), X + 12 * np.sin(Y / 30)]
)
def test_drawn_stripes_are_no_fingerprint(distance):
    assert causes(np.uint8(128 + 80 * np.sin(0.7 * distance))) == [NO_FINGERPRINT]


def test_a_picture_of_shapes_is_no_fingerprint():
    picture, rng = Image.new("L", (300, 300), 200), np.random.default_rng(0)
    for x, y, size, grey in rng.integers(0, 256, (150, 4)).tolist():
        ImageDraw.Draw(picture).ellipse((x, y, x + size // 4, y + size // 6), grey, 0)
    assert causes(np.array(picture)) == [NO_FINGERPRINT]


def test_fingers_side_by_side_stacked_faint_or_pieced_together_are_several(fingers):
    first, second = fingers[0], fingers[-1]
    faint = (first.max() - (first.max() - second.astype(float)) / 6).astype(np.uint8)
    images = (
        np.hstack(fingers[:4]),
        np.vstack([first, second]),
        np.hstack([first, faint]),
        np.hstack([middle(first), middle(second)]),
    )
    assert causes(*images) == [SEVERAL_FINGERS] * 4


def clouds(rng, count, sample=1.0):
    patterns, sensor = rng.normal(size=(count, 300)), rng.normal(size=(count, 20))
    unmarked = np.zeros(count, bool)
    return Appearance(
        patterns, sensor, np.full(count, 5), unmarked, unmarked, np.full(count, sample)
    )


def test_the_trained_checks_pass_new_prints_of_their_kind_and_no_others():
    rng, rows = np.random.default_rng(0), np.arange(200)
    prints, new = clouds(rng, 200), clouds(rng, 300)
    copies = Altered(prints.patterns[:9, None], prints.sensor[:9], rows[:9])
    checks = fit_checks(prints, copies, rows % 2 == 0, rows // 4, rows // 40).checks
    assert not checks.is_foreign(new).any()
    assert (checks.unlikeness(new) > 1).mean() <= 0.01
    moved = new._replace(patterns=new.patterns + 1, sensor=new.sensor + 3)
    assert checks.is_foreign(moved).all()
    assert (checks.unlikeness(moved) > 1).all()
    small = new._replace(patterns=1.2 * new.patterns, sample=new.sample / 2)
    assert (checks.unlikeness(small) > 1).mean() <= 0.01


def test_real_prints_pass_the_checks_that_need_no_training(real_data):
    files = sorted((real_data / "prints/fvc2002").rglob("*_1.png"))
    assert set(causes(*(np.array(Image.open(file).convert("L")) for file in files))) == {None}
