from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fsdist.errors import FsdistError
from fsdist.locations import read_file
from fsdist.prints.images import require_print
from fsdist.prints.pores.finding import find_pores
from fsdist.simulate.prints.files import subject_prints, write_prints
from fsdist.simulate.prints.fingers import MATERIALS, cast_spoof, make_finger, make_person
from fsdist.simulate.prints.touches import press


@pytest.fixture(scope="module")
def finger():
    rng = np.random.default_rng(3)
    return make_finger(rng, make_person(rng)._replace(sweat_rate=0.8))


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prints")
    write_prints(folder, subjects=2, frames=2)
    return folder, pd.read_csv(folder / "truth.csv")


def frames_of(finger, pressure="normal", frames=10):
    return press(np.random.default_rng(0), finger, 500, pressure, frames).frames


def test_the_truth_lists_exactly_the_files_and_each_is_a_print(database):
    folder, truth = database
    written = {path.relative_to(folder).as_posix() for path in folder.rglob("*.png")}
    assert written == set(truth.scan + ".png")
    for row in truth.itertuples():
        image = np.array(Image.open(folder / f"{row.scan}.png"))
        assert image.shape == (0.704 * row.ppi, 0.576 * row.ppi)
        require_print(image, row.ppi)


def test_the_layout_is_that_of_the_papers_database(database):
    _, truth = database
    touches = truth.groupby(["subject", "finger", "material", "ppi", "pressure"], dropna=False)
    assert touches.ngroups == truth.touch.nunique() == 2 * 2 * 3 * 2 * 2
    assert (touches.frame.nunique() == 2).all()
    assert ((truth.label == "live") == truth.material.isna()).all()
    assert truth.simulated.all()


def test_no_subject_crosses_the_split(database):
    _, truth = database
    assert set(truth.split) == {"train", "test"}
    assert (truth.groupby("subject").split.nunique() == 1).all()


def test_an_image_depends_on_the_seed_but_not_on_what_else_is_written(database):
    folder, _ = database
    truth, image = next(subject_prints(2, 0, 1, [1000], ["high"]))
    np.testing.assert_array_equal(image, Image.open(folder / f"{truth.scan}.png"))
    assert not np.array_equal(image, next(subject_prints(2, 1, 1, [1000], ["high"]))[1])


def test_pressing_harder_darkens_more_of_the_sensor(finger):
    normal, high = ((frames_of(finger, each, 3)[2] < 128).mean() for each in ("normal", "high"))
    assert high > 1.2 * normal


def test_sweat_darkens_a_live_finger_over_time(finger):
    dry = replace(finger, pore_flows=0 * finger.pore_flows)
    sweat = np.mean(frames_of(dry), axis=(1, 2)) - np.mean(frames_of(finger), axis=(1, 2))
    assert (np.diff(sweat) > 0).all()


@pytest.mark.parametrize("material", MATERIALS)
def test_a_spoof_shows_fewer_pores_and_does_not_sweat(finger, material):
    spoof = cast_spoof(np.random.default_rng(0), finger, material)
    live_pores, spoof_pores = (find_pores(frames_of(each)[3], 500) for each in (finger, spoof))
    assert len(spoof_pores) < len(live_pores)
    assert not spoof.pore_flows.any()


@pytest.mark.parametrize(
    "options",
    [{"subjects": 0}, {"seed": -1}, {"resolutions": [72]}, {"pressures": ["firm"]}],
    ids=str,
)
def test_an_impossible_layout_is_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises(FsdistError, match="must be"):
        write_prints(tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_a_users_own_table_is_not_overwritten(tmp_path):
    (tmp_path / "truth.csv").write_text("scan,label\n")
    with pytest.raises(FsdistError, match="Name another folder"):
        write_prints(tmp_path, subjects=1)
    assert (tmp_path / "truth.csv").read_text() == "scan,label\n"


def test_prints_can_be_written_to_s3(s3):
    rows = write_prints(f"{s3}/prints", 1, frames=1, resolutions=[500], pressures=["high"])
    assert read_file(f"{s3}/prints/{rows[-1].scan}.png").startswith(b"\x89PNG")
    assert len(read_file(f"{s3}/prints/truth.csv").splitlines()) == 1 + len(rows)
