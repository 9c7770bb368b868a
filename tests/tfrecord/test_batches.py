import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from bbox_codec.tfrecord import Fixed, Ragged, RaggedColumn, Raw, Writer, read_batches
from tests.tfrecord import oracle
from tests.tfrecord.oracle import framed, plain, serialized

SCHEMA = {
    "ints": Ragged(np.int64),
    "floats": Ragged(np.float32),
    "texts": Ragged(bytes),
    "name": Fixed(bytes),
    "pair": Fixed(np.int64, (2, 1)),
    "raw": Raw(">u2", 2),
}
rows = st.fixed_dictionaries(
    {
        "ints": oracle.int_lists,
        "floats": oracle.float_lists,
        "texts": oracle.bytes_lists,
        "name": st.tuples(st.binary(max_size=3)).map(list),
        "pair": st.tuples(st.integers(-9, 9), st.integers(0, 2**40)).map(np.int64),
        "raw": st.tuples(st.binary(min_size=4, max_size=4)).map(list),
    }
)


def rows_in(batches):
    return [
        {name: batch[name][i] for name in ("ints", "floats", "texts")}
        | {
            "name": [batch["name"][i]],
            "pair": batch["pair"][i, :, 0],
            "raw": [batch["raw"][i].tobytes()],
        }
        for batch in batches
        for i in range(len(batch["ints"]))
    ]


@given(st.lists(rows, max_size=7), st.integers(1, 4))
def test_columns_agree_with_protobuf_both_ways(tmp_path, written, batch_size):
    records = [serialized(row | {"other": [b"x"]}) for row in written]
    batches = list(read_batches([framed(records[:3]), framed(records[3:])], SCHEMA, batch_size))
    assert plain(rows_in(batches)) == plain(written)
    assert {len(batch["name"]) for batch in batches[:-1]} <= {batch_size}
    with Writer(tmp_path / "a") as writer:
        for batch in batches:
            writer.write_batch(
                batch
                | {"floats": list(batch["floats"]), "raw": [row.tobytes() for row in batch["raw"]]},
                SCHEMA,
            )
    messages = map(oracle.Example.FromString, bc.tfrecord.read_records(tmp_path / "a"))
    assert plain(list(map(oracle.features_of, messages))) == plain(written)


def test_batches_larger_than_their_first_buffers(tmp_path):
    schema = {"raw": Raw(np.uint8, 10**6), "ints": Ragged(np.int64), "names": Ragged(bytes)}
    raw, lists = (
        np.arange(40, dtype=np.uint8).repeat(10**6).reshape(40, -1),
        [range(9 * i) for i in range(40)],
    )
    with Writer(tmp_path / "a") as writer:
        writer.write_batch({"raw": raw, "ints": lists, "names": [["é"] * 9] * 40}, schema)
    (batch,) = read_batches(tmp_path / "a", schema, batch_size=10**12)
    np.testing.assert_array_equal(batch["raw"], raw)
    (batch,) = read_batches(tmp_path / "a", schema, batch_size=40)
    assert [row.tolist() for row in batch["ints"]] == list(map(list, lists))
    assert batch["names"].values == ["é".encode()] * 360


def test_absent_and_kindless_features():
    data = framed(
        [serialized({"a": None}), serialized({"a": np.int64([1, 2]), "b": [b"x\0"]}), b""]
    )
    (batch,) = read_batches(
        data, {"a": Fixed(np.int64, 2, default=-1), "b": Fixed(bytes, default="?")}
    )
    assert (batch["a"].tolist(), batch["b"]) == ([[-1, -1], [1, 2], [-1, -1]], [b"?", b"x\0", b"?"])
    (batch,) = read_batches(data, {"a": Ragged(np.int64)})
    assert batch["a"].offsets.tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize(
    ("spec", "good", "bad", "found"),
    [
        (Fixed(np.int64), np.int64([1]), np.int64([1, 2]), "2 int64 values"),
        (Fixed(np.int64, default=0), np.int64([1]), np.int64([]), "0 int64 values"),
        (Fixed(bytes), [b"a"], None, "without a kind"),
        (Ragged(np.float32), np.float32([]), np.int64([1]), "1 int64 values"),
        (Raw(np.uint8, 2), [b"ab"], [b"abc"], "3 bytes"),
    ],
)
def test_a_misfit_names_record_and_feature(spec, good, bad, found):
    batches = read_batches(framed([serialized({"a": good}), serialized({"a": bad})]), {"a": spec})
    assert len(next(batches)["a"]) == 1
    with pytest.raises(bc.FormatError, match=f"record 1.*'a'.*{found}"):
        next(batches)


@pytest.mark.parametrize(
    ("spec", "column"),
    [
        (Fixed(np.int64), [0.5]),
        (Fixed(np.int64), [2**63]),
        (Fixed(np.int64), [1, 2]),
        (Fixed(np.float32), [None]),
        (Fixed(np.int64, 2), [[1, 2, 3]]),
        (Raw(np.uint8, 1), [[256]]),
        (Raw(np.uint8, 1), [[0.5]]),
        (Fixed(bytes), [1]),
        (Fixed(bytes), "a"),
        (Ragged(bytes), ["abc"]),
        (Ragged(np.int64), RaggedColumn([1], np.int64([0, 2]))),
    ],
)
def test_columns_that_cannot_be_stored(tmp_path, spec, column):
    with Writer(tmp_path / "a") as writer, pytest.raises((ValueError, TypeError), match="'a'"):
        writer.write_batch({"a": column, "b": [1]}, {"a": spec, "b": Fixed(np.int64)})
    assert (tmp_path / "a").read_bytes() == b""
