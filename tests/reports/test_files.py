import io
import json

import numpy as np
import pytest
from PIL import Image

import fsdist
from fsdist.locations import filesystem, read_file
from fsdist.store.views.table import read_table
from tests.scans import flip_bit, shard_of


def pixels_of(picture, colour):
    image = np.asarray(Image.open(io.BytesIO(read_file(picture))).convert("RGB"), int)
    return int((np.abs(image - colour).max(axis=2) < 30).sum())


def test_the_commands_write_a_page_and_a_picture(fsdist_command, volumes, tmp_path):
    done = fsdist_command("report", volumes, tmp_path / "new/a.html", "--no-pictures", "--json")
    made = json.loads(done.stdout)
    assert (done.returncode, made["scans"], made["pictured"]) == (0, 7, 0)
    assert made["bytes"] == (tmp_path / "new/a.html").stat().st_size
    done = fsdist_command("show", volumes, "none0", cwd=tmp_path)
    assert (done.stdout.strip(), done.stderr) == (str(tmp_path / "none0.png"), "")
    outer, inner = (255, 194, 51), (53, 208, 255)
    assert min(pixels_of(tmp_path / "none0.png", colour) for colour in (outer, inner)) > 500


def test_show_marks_the_pores_of_a_print_named_by_its_file(prints, tmp_path):
    picture = fsdist.show(prints, "s001_thumb_live_500_normal_0.png", tmp_path / "a.png")
    assert pixels_of(picture, (255, 45, 85)) > 500


@pytest.mark.parametrize(
    ("scan", "message"), [("shakn4", "Did you mean shaken4"), ("broken", "not stored.*damaged")]
)
def test_show_says_why_a_scan_cannot_be_drawn(volumes, tmp_path, scan, message):
    with pytest.raises(fsdist.FsdistError, match=message):
        fsdist.show(volumes, scan, tmp_path / "a.png")


def test_show_draws_no_damaged_voxels(volumes, copy_of, tmp_path):
    store = copy_of(volumes)
    flip_bit(shard_of(store, "none0"))
    with pytest.raises(fsdist.FsdistError, match=r"none0.*checksum.*verify"):
        fsdist.show(store, "none0", tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


def test_damaged_records_give_no_report_with_wrong_counts(volumes, copy_of, tmp_path):
    store = copy_of(volumes)
    for file_or_twin in store.glob("records/screen/*"):
        flip_bit(file_or_twin)
    with pytest.raises(fsdist.FsdistError, match="fsdist verify"):
        fsdist.report(store, tmp_path / "a.html")


@pytest.mark.parametrize("name", ["a.html", "a.png"])
def test_our_own_file_is_replaced_and_any_other_is_kept(volumes, tmp_path, name):
    file = tmp_path / name

    def write():
        if name == "a.png":
            return fsdist.show(volumes, "no_finger3", file)
        return fsdist.report(volumes, file, pictures=False)

    write()
    write()
    file.write_text("the user's own")
    with pytest.raises(fsdist.FsdistError, match="not made by fsdist"):
        write()
    assert file.read_text() == "the user's own"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.csv", {}, r"must end in \.html"),
        ("a.html", {"where": "quality > 100"}, "No scan meets"),
        ("a.html", {"pictures": -1}, "cannot be -1"),
        ("a.html", {"name": "deep"}, "no predictions named deep"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(volumes, tmp_path, name, options, message):
    with pytest.raises(fsdist.FsdistError, match=message):
        fsdist.report(volumes, tmp_path / name, **options)


def test_a_store_on_s3_gives_a_report_and_a_picture_on_s3(volumes, s3):
    fs, bucket = filesystem(s3)
    fs.put(str(volumes), f"{bucket}/store", recursive=True)
    for _ in range(2):
        made = fsdist.report(f"{s3}/store", f"{s3}/report.html")
    assert made.pictured == 6
    assert b"3 of 6 scans were dropped" in read_file(f"{s3}/report.html")
    assert pixels_of(fsdist.show(f"{s3}/store", "none0", f"{s3}/a.png"), (255, 194, 51)) > 500


def test_pages_and_pictures_are_closed_to_other_users(volumes, tmp_path):
    fsdist.report(volumes, tmp_path / "a.html", pictures=1)
    fsdist.show(volumes, "none0", tmp_path / "a.png")
    assert [file.stat().st_mode & 0o007 for file in tmp_path.iterdir()] == [0, 0]


@pytest.mark.parametrize(
    ("name", "headline"), [("oct", "dropped"), ("prints", "No print is a fair test")]
)
def test_a_store_of_the_last_release_is_reported_with_its_pictures(released, name, headline):
    stored = read_table(released / name)["shape"].dropna()
    made = fsdist.report(released / name, released / "a.html", studies=False)
    assert headline in made.headline
    assert (made.notes, made.pictured) == ([], len(stored))
    assert fsdist.show(released / name, stored.index[0], released / "a.png")
