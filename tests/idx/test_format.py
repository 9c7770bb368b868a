import gzip
import io
import lzma
import math
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import bbox_codec as bc

CODES = {"B": 0x08, "b": 0x09, "h": 0x0B, "i": 0x0C, "f": 0x0D, "d": 0x0E}
idx_arrays = arrays.arrays(
    st.sampled_from(list(CODES)), arrays.array_shapes(min_dims=0, min_side=0, max_dims=4)
)


def with_struct(array):
    code = array.dtype.char
    header = struct.pack(f">HBB{array.ndim}I", 0, CODES[code], array.ndim, *array.shape)
    return header + struct.pack(f">{array.size}{code}", *array.ravel().tolist())


@given(
    idx_arrays,
    st.sampled_from(
        [bytes, gzip.compress, zlib.compress, lambda data: lzma.compress(data, preset=0)]
    ),
)
def test_reading_agrees_with_struct(array, compress):
    data = compress(with_struct(array))
    assert bc.idx.read_header(data) == (array.dtype, array.shape)
    found = bc.idx.read(data)
    np.testing.assert_array_equal(found, array, strict=True)
    assert found.flags.writeable


@given(idx_arrays.filter(lambda array: not np.isnan(array).any()))
def test_writing_agrees_with_struct(tmp_path, array):
    bc.idx.write(tmp_path / "a", array.T.astype(array.dtype.newbyteorder()))
    assert (tmp_path / "a").read_bytes() == with_struct(array.T)
    mapped = bc.idx.read(tmp_path / "a", mmap=True)
    np.testing.assert_array_equal(mapped, array.T)
    assert not mapped.flags.writeable


@given(st.sampled_from([*CODES.values(), 0x0A]), st.integers(0, 5), st.binary(max_size=20))
def test_any_header_is_read_or_refused(code, rank, rest):
    data = bytes([0, 0, code, rank]) + rest
    shape = struct.unpack_from(f">{rank}I", rest) if len(rest) >= 4 * rank else None
    size = {0x0B: 2, 0x0C: 4, 0x0D: 4, 0x0E: 8}.get(code, 1)
    if code != 0x0A and shape is not None and math.prod(filter(None, shape)) * size < 2**62:
        assert bc.idx.read_header(data).shape == shape
    else:
        with pytest.raises(bc.FormatError, match="byte"):
            bc.idx.read_header(data)


@pytest.mark.parametrize(("suffix", "undo"), [("gz", gzip), ("zz", zlib), ("xz", lzma)])
def test_highly_compressed_files(tmp_path, suffix, undo):
    array = np.zeros((3000, 1000), np.uint8)
    array[-1, -1] = 7
    bc.idx.write(path := tmp_path / f"a.{suffix}", array)
    assert undo.decompress(path.read_bytes())[12:] == array.tobytes()
    np.testing.assert_array_equal(bc.idx.read(path), array)
    with pytest.raises(ValueError, match="plain file"):
        bc.idx.read(path, mmap=True)


def test_every_cut_and_a_bad_checksum_are_noticed():
    plain = with_struct(np.arange(9, dtype=np.int16))
    for data in plain, gzip.compress(plain), zlib.compress(plain), lzma.compress(plain):
        for end in range(len(data)):
            with pytest.raises(bc.FormatError):
                bc.idx.read(data[:end])
    damaged = bytearray(gzip.compress(plain))
    damaged[-6] ^= 1
    for source in damaged, gzip.open(io.BytesIO(damaged)), gzip.compress(plain) + b"trailing junk":  # noqa: SIM115
        with pytest.raises(bc.FormatError, match="damaged"):
            bc.idx.read(source)


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([0, 255], "u1"),
        ([-1, 255], "i4"),
        ([True], "u1"),
        (np.uint16([60000]), "i4"),
        (np.float16([0.1]), "f4"),
    ],
)
def test_other_types_are_stored_exactly(tmp_path, values, stored):
    bc.idx.write(tmp_path / "a", values)
    np.testing.assert_array_equal(
        bc.idx.read(tmp_path / "a"), np.array(values, stored), strict=True
    )


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match="exactly"):
        bc.idx.write(tmp_path / "a", np.uint32([2**31]))
    with pytest.raises(TypeError):
        bc.idx.write(tmp_path / "a", ["a"])
    with pytest.raises(TypeError, match="binary"):
        bc.idx.read(io.StringIO(""))
    with pytest.raises(bc.FormatError, match="download failed"):
        bc.idx.read(b"404: Not Found")


def test_one_hot_keeps_the_shape():
    assert bc.idx.one_hot(np.uint64([[1], [0]]), 2).tolist() == [[[0, 1]], [[1, 0]]]
    assert bc.idx.one_hot([], 3).shape == (0, 3)
    with pytest.raises(TypeError):
        bc.idx.one_hot([0.5], 3)


@pytest.mark.parametrize("step", [1, 2, 3, 5, 7])
def test_a_source_that_trickles(step):
    class Trickle(io.BytesIO):
        def readinto(self, buffer):
            return super().readinto(buffer[:step])

    plain = with_struct(np.arange(300, dtype=np.int16))
    with gzip.GzipFile("a long file name", "wb", fileobj=(named := io.BytesIO())) as file:
        file.write(plain[9:])
    for data in (
        plain,
        zlib.compress(plain),
        lzma.compress(plain),
        gzip.compress(plain[:9]) + named.getvalue(),
    ):
        assert bc.idx.read(Trickle(data)).tolist() == list(range(300))
