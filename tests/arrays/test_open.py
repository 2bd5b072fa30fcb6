import shutil

import dask.array as da
import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fsdist
from fsdist.arrays.lazy import lazy_rows
from fsdist.variables import built_in_maps
from tests.scans import SCANNER, flip_bit, screened, shard_of, write_ridges


@pytest.fixture(scope="module")
def extracted(tmp_path_factory, six_volumes, client):
    store = tmp_path_factory.mktemp("extracted")
    screened(six_volumes[0], store, client=client)
    fsdist.extract(store, where="scan < 'v02'", client=client)
    return store


@pytest.fixture(scope="module")
def prints(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("prints")
    source = write_ridges(folder / "source", 3)
    for number in range(20):
        noise = np.random.default_rng(number).integers(0, 255, (150, 140), np.uint8)
        Image.fromarray(noise).save(source / f"q{number:02}.png")
    (source / "broken.png").write_bytes(b"?")
    fsdist.ingest_prints(source, folder / "store", ppi=500, client=client)
    return source, folder / "store"


@given(st.slices(11) | st.integers(-11, 10), st.slices(3), st.integers(1, 5))
def test_any_slice_of_a_lazy_array_is_that_of_the_whole(rows, columns, chunk):
    whole = np.arange(33).reshape(11, 3)
    lazy = lazy_rows(lambda rows: whole[rows.start : rows.stop], whole.shape, whole.dtype, chunk)
    np.testing.assert_array_equal(lazy[rows, columns].compute(), whole[rows, columns])


@pytest.mark.parametrize("on_s3", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_volume_is_lazy_exact_and_in_micrometres(
    request, tmp_path, client, monkeypatch, on_s3, in_place
):
    monkeypatch.setattr("fsdist.store.arrays.volumes.SLAB_BYTES", 500)
    voxels = np.random.default_rng(0).integers(0, 4096, (31, 5, 8), np.uint16)
    np.save(tmp_path / "a.npy", voxels)
    store = f"{request.getfixturevalue('s3') if on_s3 else tmp_path}/store"
    fsdist.ingest_oct(
        tmp_path / "a.npy", store, scanner="zjut-eifd", in_place=in_place, client=client
    )
    volume = fsdist.open_volume(store, "a")
    assert isinstance(volume.data, da.Array)
    assert len(volume.chunksizes["y"]) > 1
    np.testing.assert_array_equal(volume, voxels, strict=True)
    np.testing.assert_array_equal(volume.sel(y=slice(70, 140), z=9.3), voxels[7:15, :, 1])


def test_damage_is_raised_only_where_it_is_read(tmp_path, client, monkeypatch):
    monkeypatch.setattr("fsdist.store.arrays.volumes.SLAB_BYTES", 500)
    np.save(tmp_path / "a.npy", np.ones((30, 10, 10), np.uint8))
    fsdist.ingest_oct(tmp_path / "a.npy", tmp_path / "store", client=client)
    flip_bit(shard_of(tmp_path / "store", "a"))
    volume = fsdist.open_volume(tmp_path / "store", "a")
    assert volume[0].sum() == 100
    with pytest.raises(fsdist.ScanError, match="checksum"):
        volume.load()
    with pytest.raises(fsdist.FsdistError, match="no scan b"):
        fsdist.open_volume(tmp_path / "store", "b")


def test_prints_are_padded_with_white_to_the_largest_chosen(prints):
    source, store = prints
    stack = fsdist.open_prints(store)
    assert (stack.shape, stack.x[1].item()) == ((23, 152, 140), 50.8)
    for scan in ("p00", "p02", "q07"):
        pixels, one = np.asarray(Image.open(source / f"{scan}.png")), stack.sel(scan=scan).values
        np.testing.assert_array_equal(one[: len(pixels)], pixels)
        assert (one[len(pixels) :] == 255).all()
    assert fsdist.open_prints(store, "scan LIKE 'q%'").shape == (20, 150, 140)
    assert fsdist.open_prints(store, "false").shape == (0, 0, 0)


def test_plain_zarr_and_xarray_open_any_scan_by_name(prints, extracted, six_volumes):
    source, store = prints
    place = xr.load_dataset(store / "results.nc", group="arrays").sel(scan="q11")
    stack = zarr.open_array(store / place["array"].item())
    assert (stack.metadata.dimension_names, stack.shape[0] > 1) == (("scan", "y", "x"), True)
    np.testing.assert_array_equal(stack[place["position"].item()], Image.open(source / "q11.png"))

    place = xr.load_dataset(extracted / "results.nc", group="arrays").sel(scan="v04")
    volume = zarr.open_array(extracted / place["array"].item())
    np.testing.assert_array_equal(volume[...], np.load(six_volumes[0] / "v04.npy"))
    assert volume.attrs["voxel_um"]["x"] == 20


def test_results_have_every_map_lazily(extracted, six_volumes, tmp_path):
    results = fsdist.open_results(extracted, maps=True)
    assert all(results[variable.name].chunks for variable in built_in_maps("oct"))
    alone = fsdist.extract_prints(np.load(six_volumes[0] / "v01.npy"), SCANNER)
    for name in ("outer_print", "skin_mask", "finger_motion"):
        np.testing.assert_array_equal(results[name].sel(scan="v01"), alone[name], strict=True)
    assert (results["outer_print"].sel(scan="v05") == 255).all()
    for name, opened in (("maps.nc", xr.open_dataset), ("maps.zarr", xr.open_zarr)):
        fsdist.export(extracted, tmp_path / name, maps=True)
        with opened(tmp_path / name) as exported:
            for each in ("outer_print", "skin_mask", "inner_depth"):
                xr.testing.assert_equal(exported[each], results[each])


def test_features_that_were_never_computed_name_their_command(prints, tmp_path, client):
    store = shutil.copytree(prints[1], tmp_path / "store")
    with pytest.raises(fsdist.FsdistError, match="features STORE --method texture"):
        fsdist.open_features(store, "texture")
    fsdist.features(store, method="texture", where="scan LIKE 'p%'", client=client)
    known = fsdist.open_features(store, "texture").dropna("scan")
    assert list(known["scan"].values) == ["p00", "p01", "p02"]
    assert known.sizes["feature"] > 100


def test_flattening_brings_the_outer_layer_to_depth_zero(extracted):
    layers = fsdist.open_layers(extracted, "v00").load()
    coarse = fsdist.open_results(extracted, maps=True)["outer_depth"].sel(scan="v00")
    np.testing.assert_allclose(layers["outer_depth"][1::3, 1::3], coarse, atol=1e-3)
    profile = layers["flattened"].where(layers["skin_mask"]).mean(["y", "x"])
    assert abs(profile.idxmax().item()) < 15
    epidermis = (layers["tissue"] == 1).sum("z")
    thickness = layers["inner_depth"] - layers["outer_depth"]
    assert abs(epidermis - thickness).max() <= 1


@pytest.mark.parametrize("file", ["a.ome.tif", "a.ome.zarr"])
def test_an_exported_volume_reads_back_with_its_voxel_size(extracted, tmp_path, client, file):
    for array in ("skin_mask", "inner_depth", "tissue", "flattened", "voxels"):
        fsdist.export_volume(extracted, "v03", tmp_path / file, array=array)
    assert not fsdist.ingest_oct(tmp_path / file, tmp_path / "store", client=client).failed
    (scan,) = fsdist.open_results(tmp_path / "store")["scan"].values
    back, first = fsdist.open_volume(tmp_path / "store", scan), fsdist.open_volume(extracted, "v03")
    xr.testing.assert_allclose(back, first)


def test_an_export_leaves_a_users_own_tiff_alone(extracted, tmp_path):
    tifffile.imwrite(tmp_path / "mine.tif", np.ones((3, 3), np.uint8))
    with pytest.raises(fsdist.FsdistError, match="not an earlier export"):
        fsdist.export_volume(extracted, "v03", tmp_path / "mine.tif")
