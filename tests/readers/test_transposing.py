import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fsdist.readers.volumes.transposing import copy_into


@settings(max_examples=100)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(40, 130), st.integers(40, 300)),
    order=st.permutations(range(3)),
    dtype=st.sampled_from(["u1", "i1", "<u2", ">u2", "f4", ">f8"]),
    direction=st.sampled_from([1, -1]),
)
def test_a_copy_equals_numpys_and_touches_nothing_beside_it(shape, order, dtype, direction):
    values = np.random.default_rng(0).integers(1, 128, shape).astype(dtype)
    values.flags.writeable = False
    source = values[:, ::direction, 1:].transpose(order)
    framed = np.zeros(np.add(source.shape, 2), source.dtype.newbyteorder("="))
    copy_into(framed[1:-1, 1:-1, 1:-1], source)
    assert np.array_equal(framed, np.pad(source, 1))
