import random
import shutil

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from botocore.exceptions import ClientError
from s3fs.errors import translate_boto_error

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import filesystem
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import find_prints, find_volumes
from fsdist.readers.files import blaming
from fsdist.readers.prints import read_prints
from fsdist.readers.storage import bucket
from fsdist.readers.tables.metadata import read_table
from testbed.servers import Proxy

NAMES = ["a.npy", "a [1]*.tif", "c.mat", "d.h5", "e.zarr", "s 1/指", "s 1/t"]


@pytest.fixture
def source(tmp_path, volume, save_bscans, s3):
    np.save(tmp_path / "a.npy", volume)
    tifffile.imwrite(tmp_path / "a [1]*.tif", volume.transpose(0, 2, 1), compression="zlib")
    scipy.io.savemat(tmp_path / "c.mat", {"v": volume}, do_compression=True)
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["v"] = volume
    zarr.open_group(tmp_path / "e.zarr").create_array("v", data=volume, chunks=(5, 9, 14))
    save_bscans(tmp_path / "s 1/指", volume)
    save_bscans(tmp_path / "s 1/t", volume, "{}.tif")
    for name in ("s 1.txt", "s 1/.git/x.npy", "store/fsdist.json", "store/a/b.npy", "t.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("scan\na")
    fs, root = filesystem(f"{s3}/data")
    paths = (path for path in tmp_path.rglob("*") if path.is_file())
    for path in paths:
        fs.pipe_file(f"{root}/{path.relative_to(tmp_path)}", path.read_bytes())
    return f"{s3}/data"


def test_a_bucket_lists_as_a_folder_does_page_by_page(source, tmp_path, monkeypatch):
    fs, _ = filesystem(source)
    call, pages = fs.call_s3, []

    def in_small_pages(method, **request):
        pages.append(method)
        return call(method, **request, MaxKeys=7)

    monkeypatch.setattr(fs, "call_s3", in_small_pages)
    remote, local = (find_volumes(place, FileLayout()) for place in (source, tmp_path))
    assert [(i.scan, i.size) for i in remote.inputs] == [(i.scan, i.size) for i in local.inputs]
    assert remote.passed_over == local.passed_over
    assert len(pages) > 3


@pytest.mark.parametrize("one_request_bytes", [0, 10**6])
def test_every_format_is_read_from_s3(source, volume, read, monkeypatch, one_request_bytes):
    monkeypatch.setattr(bucket, "_ONE_REQUEST_BYTES", one_request_bytes)
    for name in NAMES:
        assert np.array_equal(read(f"{source}/{name}"), volume), name
    assert read_table(f"{source}/t.csv")["scan"].tolist() == ["a"]


def test_prints_come_in_order_and_one_that_has_gone_fails_alone(source, volume):
    inputs = list(find_prints(f"{source}/s 1/指").inputs) * 3
    fs, path = filesystem(inputs[1].url)
    fs.rm_file(path)
    for one, image in zip(inputs, read_prints(inputs), strict=True):
        if one == inputs[1]:
            assert isinstance(image, ScanError)
            assert "gone" in str(image)
        else:
            assert np.array_equal(image.pixels, volume[int(one.scan) - 1].T)


def test_a_missing_prefix_or_bucket_is_refused(s3):
    for url in (f"{s3}/nothing", f"{s3}-not/a", s3):
        with pytest.raises(FsdistError, match=r"no such|empty"):
            find_prints(url)


def test_keys_may_come_in_any_order(source, monkeypatch):
    expected = find_volumes(source, FileLayout())
    fs, _ = filesystem(source)
    call = fs.call_s3

    def shuffled(method, **request):
        page = call(method, **request)
        random.Random(0).shuffle(page["Contents"])
        return page

    monkeypatch.setattr(fs, "call_s3", shuffled)
    assert find_volumes(source, FileLayout()) == expected


def test_a_slow_down_while_listing_is_waited_out(source, minio_port, monkeypatch):
    expected = find_volumes(source, FileLayout())
    with Proxy(minio_port) as proxy:
        proxy.fault = lambda request: (
            "503" if ".tif" in request and proxy.requests.count(request) <= 1 else None
        )
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.port}")
        type(filesystem(source)[0]).clear_instance_cache()
        assert find_volumes(source, FileLayout()) == expected
    assert any(".tif" in request for request in proxy.requests)
    assert not any(request.startswith("HEAD") and ".tif" in request for request in proxy.requests)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_an_archive_is_read_from_s3(tmp_path, s3, volume, save_bscans, read, kind):
    save_bscans(tmp_path / "v", volume)
    fs, root = filesystem(s3)
    fs.put_file(shutil.make_archive(tmp_path / "a", kind, tmp_path / "v"), f"{root}/a.{kind}")
    assert np.array_equal(read(f"{s3}/a.{kind}"), volume)


@pytest.mark.parametrize(
    ("code", "kind", "cause"),
    [
        ("ExpiredToken", FsdistError, "credentials have expired"),
        ("NoSuchBucket", FsdistError, "no such bucket"),
        ("InvalidObjectState", ScanError, "Restore it"),
        ("AccessDenied", ScanError, "no permission"),
    ],
)
def test_a_servers_refusal_is_told_by_its_true_cause(code, kind, cause):
    refusal = ClientError({"Error": {"Code": code, "Message": ""}}, "GetObject")
    # A B-scan's fault passes through its own blame and then its folder's.
    with (
        pytest.raises(kind, match=cause) as caught,
        blaming("s3://bucket/v/"),
        blaming("s3://bucket/v/1.png"),
    ):
        raise translate_boto_error(refusal)
    assert type(caught.value) is kind
