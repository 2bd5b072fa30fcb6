import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fsdist.errors import DamagedData
from fsdist.store.arrays.packs import Packed, pack_arrays
from fsdist.store.arrays.shards import Shard, read_chunk, write_chunks, write_document
from fsdist.store.folder import Store

volumes = arrays.arrays(
    st.sampled_from(["uint8", "int16", "uint16", "float32", "float64"]),
    arrays.array_shapes(min_dims=3, max_dims=3, max_side=9),
)


def new_store(location):
    store = Store.open_or_plan(location, "oct")
    store.create()
    return store


def written(store, volume, rows):
    shard = Shard("volumes/one", volume.shape, volume.dtype.name, min(rows, len(volume)))
    chunks = [volume[y : y + shard.chunk_rows] for y in range(0, len(volume), shard.chunk_rows)]
    write_chunks(store, shard, chunks)
    write_document(store, shard, {})
    return shard


def read_whole(store, shard):
    return np.concatenate([read_chunk(store, shard, i) for i in range(shard.chunk_count)])


@given(volumes, st.integers(1, 9))
def test_zarr_and_we_both_read_what_was_written(tmp_path_factory, volume, rows):
    store = new_store(tmp_path_factory.mktemp("store"))
    shard = written(store, volume, rows)
    np.testing.assert_array_equal(read_whole(store, shard), volume, strict=True)
    np.testing.assert_array_equal(zarr.open_array(store.path(shard.key))[...], volume, strict=True)


@given(volumes, st.integers(1, 9), st.data())
def test_any_flipped_bit_or_cut_is_noticed(tmp_path_factory, volume, rows, data):
    store = new_store(tmp_path_factory.mktemp("store"))
    shard = written(store, volume, rows)
    content = bytearray(store.read(shard.file))
    place = data.draw(st.integers(0, len(content) - 1))
    flipped = content.copy()
    flipped[place] ^= 1 << data.draw(st.integers(0, 7))
    for damaged in (flipped, content[:place]):
        store.write(shard.file, bytes(damaged))
        with pytest.raises(DamagedData):
            read_whole(store, shard)


def test_a_missing_shard_is_not_read_as_zeros(tmp_path):
    store = new_store(tmp_path)
    shard = written(store, np.zeros((3, 3, 3), np.uint8), 3)
    store.delete([shard.file])
    with pytest.raises(DamagedData, match="missing"):
        read_chunk(store, shard, 0)


@pytest.mark.parametrize("kept", [0, 10, 40])
def test_a_shard_cut_short_on_s3_is_damaged(s3, kept):
    store = new_store(f"{s3}/store")
    shard = written(store, np.ones((6, 3, 3), np.uint8), 3)
    store.write(shard.file, store.read(shard.file)[:kept])
    with pytest.raises(DamagedData, match="truncated"):
        read_chunk(store, shard, 1)


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_write_that_fails_leaves_the_earlier_array(request, tmp_path, on_s3):
    store = new_store(f"{request.getfixturevalue('s3')}/store" if on_s3 else tmp_path)
    volume = np.ones((6, 3, 3), np.uint8)
    shard = written(store, volume, 3)

    def failing():
        yield 2 * volume[:3]
        raise OSError("the source went away")

    with pytest.raises(OSError, match="went away"):
        write_chunks(store, shard, failing())
    np.testing.assert_array_equal(read_whole(store, shard), volume)
    assert not store.keys("unfinished")


@given(
    st.lists(
        arrays.arrays(st.sampled_from(["uint8", "float32"]), arrays.array_shapes(min_side=0)),
        min_size=1,
    )
)
def test_a_pack_gives_each_scan_its_own_arrays(tmp_path_factory, originals):
    store = new_store(tmp_path_factory.mktemp("store"))
    rows = [{"scan": str(n), "number": n, "values": array} for n, array in enumerate(originals)]
    packed = pack_arrays(store, "step", [*rows, {"scan": "failed", "_error": "why"}])
    assert packed.pop() == {"scan": "failed", "_error": "why"}
    for row in packed:
        found = Packed.of(row).read(store)["values"]
        np.testing.assert_array_equal(found, originals[row["number"]], strict=True)
