import gzip

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

import bbox_codec as bc
from bbox_codec.tfrecord import Ragged, encode_example, parse_example, parse_sequence_example
from tests.tfrecord import oracle
from tests.tfrecord.oracle import Example, SequenceExample, examples, features_of, framed, plain


@given(st.lists(examples, max_size=4))
def test_reads_what_protobuf_writes(written):
    records = list(map(oracle.serialized, written))
    assert plain(list(bc.tfrecord.read_examples(framed(records)))) == plain(written)
    # Joined messages merge, and the last of two equal keys wins.
    assert plain(parse_example(bytearray(b"".join(records)))) == plain(
        features_of(Example.FromString(b"".join(records)))
    )


@given(examples)
def test_protobuf_reads_what_we_write(features):
    typed = {
        name: np.array(value, object) if isinstance(value, list) else value
        for name, value in features.items()
    }
    record = encode_example(typed)
    assert plain(features_of(Example.FromString(record))) == plain(features)
    assert list(parse_example(record)) == sorted(features)


@given(
    examples, st.dictionaries(st.text(max_size=2), st.lists(oracle.values, max_size=3), max_size=3)
)
def test_sequence_examples(context, lists):
    message = SequenceExample.FromString(oracle.serialized(context))
    for name, steps in lists.items():
        message.lists.items[name].SetInParent()
        for step in steps:
            oracle.fill(message.lists.items[name].steps.add(), step)
    assert plain(list(parse_sequence_example(message.SerializeToString()))) == plain(
        [context, lists]
    )


def nested(number, parts):
    return (
        parts.map(b"".join)
        .filter(lambda data: len(data) < 128)
        .map(lambda data: bytes([number << 3 | 2, len(data)]) + data)
    )


def some(*choices):
    return st.lists(st.one_of(choices), max_size=3)


odd_fields = st.sampled_from(
    [
        b"\x08\x96\x01",
        b"\x0d\0\0\x80\x3f",
        b"\x09" + bytes(8),
        b"\x4b\x08\1\x4c",
        b"\x2a\1x",
        b"\x4c",
        b"\x80",
    ]
)
value_lists = some(
    odd_fields,
    nested(1, st.lists(st.sampled_from([b"\1\2\3\4", b"\xff\1\xff\1", b"\x80"]), max_size=2)),
)
feature = some(odd_fields, *(nested(kind, value_lists) for kind in (1, 2, 3)))
key = nested(1, st.lists(st.sampled_from([b"a", b"\xc3\xa9", b"\xed\xa0\x80"]), max_size=1))
entries = some(nested(1, some(key, nested(2, feature))), odd_fields)


@settings(max_examples=600)
@given(some(nested(1, entries), odd_fields).map(b"".join))
def test_unusual_and_bad_encodings_follow_protobuf(record):
    try:
        expected = features_of(Example.FromString(record))
    except DecodeError:
        with pytest.raises(bc.FormatError, match="byte"):
            parse_example(record)
        return
    assert plain(parse_example(record)) == plain(expected)
    for name, value in expected.items():
        if value is not None:
            schema = {name: Ragged(getattr(value, "dtype", bytes))}
            (batch,) = bc.tfrecord.read_batches(framed([record]), schema)
            assert plain(batch[name][0]) == plain(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, np.int64([1])),
        (np.uint8(7), np.int64([7])),
        (np.True_, np.int64([1])),
        (0.5, np.float32([0.5])),
        ([1, 2.5], np.float32([1, 2.5])),
        ([[1, 2], [3, 4]], np.int64([1, 2, 3, 4])),
        (range(2), np.int64([0, 1])),
        (np.uint8([[1], [2]]), np.int64([1, 2])),
        ("é", [b"\xc3\xa9"]),
        ([b"a\0", "b"], [b"a\0", b"b"]),
        (bytearray(b"a"), [b"a"]),
        (np.array(["a"]), [b"a"]),
        (np.array([], bytes), []),
    ],
)
def test_values_as_people_pass_them(value, expected):
    assert plain(parse_example(encode_example({"a": value}))["a"]) == plain(expected)


@pytest.mark.parametrize(
    "value",
    [
        2**63,
        [-1, 2**63],
        np.uint64([2**63]),
        1e39,
        np.array([1e39]),
        [],
        {},
        [1, "a"],
        [b"a", 1],
        1j,
    ],
)
def test_values_that_cannot_be_stored(value):
    with pytest.raises((ValueError, TypeError), match="feature 'a'"):
        encode_example({"a": value})


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_an_error_in_a_shard_has_its_place_in_the_file(compress):
    with pytest.raises(bc.FormatError, match="record 3, byte 60"):
        list(
            bc.tfrecord.read_examples(compress(framed([b"", b"", b"", b"\x0a\x05"])), shard=(1, 2))
        )


def test_good_examples_come_before_the_error():
    found = bc.tfrecord.read_examples(framed([b"", b"", b"\x0a\x05"]))
    assert [next(found), next(found)] == [{}, {}]
    with pytest.raises(bc.FormatError, match="record 2, byte 44"):
        next(found)
