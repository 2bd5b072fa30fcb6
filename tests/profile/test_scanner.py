import pytest

from fsdist.errors import FsdistError
from fsdist.profile.scanner import BUILT_IN, contradiction, load_layout, load_scanner

FACTS = "voxel_um = { y = 10, x = 10, z = 9.3 }\ncover_glass = true\n"


def profile(folder, text):
    (folder / "scanner.toml").write_text(text)
    return load_scanner(folder / "scanner.toml")


def test_two_facts_make_a_whole_profile(tmp_path):
    assert profile(tmp_path, FACTS).model_dump() == BUILT_IN["zjut-eifd"].model_dump()


def test_on_glass_coarse_voxels_raise_only_the_limits_that_were_not_set(tmp_path):
    limits = profile(tmp_path, FACTS + "[thresholds]\nmax_motion_um = 15\n").thresholds
    assert (limits.max_motion_um, limits.max_tremor_um) == (15, 10.2)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (FACTS.replace("9.3", "0.0093"), "voxel_um.z"),
        (FACTS + "intensity_range = [5, 5]", "intensity_range"),
        (FACTS + 'flip = ["depth"]', "flip"),
        (FACTS + "dead_zone = 100", "dead_zone: unknown key"),
        (FACTS + "[thresholds]\nmin_skin_share = 20", "min_skin_share"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, text, named):
    with pytest.raises(FsdistError, match=named):
        profile(tmp_path, text)


def test_a_header_fills_in_the_voxel_size_and_never_overrules_it(tmp_path):
    assert profile(tmp_path, FACTS).voxel_um.sizes == (10, 10, 9.3)
    own = load_scanner(tmp_path / "scanner.toml", (20, 20, 5))
    assert "20 x 20 x 5 µm along (y, x, z), and the profile 10 x 10 x 9.3" in contradiction(
        own, (20, 20, 5)
    )
    assert contradiction(own, (10, 10.01, 9.3)) is None
    (tmp_path / "open.toml").write_text('cover_glass = true\nflip = "Z"')
    assert load_scanner(tmp_path / "open.toml", (20, 20, 5)).voxel_um.sizes == (20, 20, 5)
    assert load_layout(tmp_path / "open.toml").flip == ("z",)
