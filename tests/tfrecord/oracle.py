"""Examples through the protobuf package, and framing with a CRC computed bit by bit."""

import struct

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from hypothesis import strategies as st


def _field(name, number, kind, repeated=False, extra=""):
    typed = f"type: TYPE_{kind}" if kind.isupper() else f'type: TYPE_MESSAGE type_name: "{kind}"'
    label = "LABEL_REPEATED" if repeated else "LABEL_OPTIONAL"
    return f'field {{ name: "{name}" number: {number} label: {label} {typed} {extra} }}'


def _map_of(name, value):
    fields = _field("key", 1, "STRING") + _field("value", 2, value)
    entry = f'nested_type {{ name: "ItemsEntry" {fields} options {{ map_entry: true }} }}'
    return entry + _field("items", 1, f"{name}.ItemsEntry", repeated=True)


_KINDS = "bytes_list", "float_list", "int64_list"
_MESSAGES = {
    "bytes_list": _field("value", 1, "BYTES", repeated=True),
    "float_list": _field("value", 1, "FLOAT", repeated=True),
    "int64_list": _field("value", 1, "INT64", repeated=True),
    "Feature": 'oneof_decl { name: "kind" }'
    + "".join(_field(k, i, f".{k}", extra="oneof_index: 0") for i, k in enumerate(_KINDS, 1)),
    "Features": _map_of("Features", "Feature"),
    "FeatureList": _field("steps", 1, "Feature", repeated=True),
    "FeatureLists": _map_of("FeatureLists", "FeatureList"),
    "Example": _field("features", 1, "Features"),
    "SequenceExample": _field("features", 1, "Features") + _field("lists", 2, "FeatureLists"),
}
_POOL = descriptor_pool.DescriptorPool()
_TEXT = "".join(f'message_type {{ name: "{name}" {body} }}' for name, body in _MESSAGES.items())
_POOL.Add(
    text_format.Parse(f'name: "e" syntax: "proto3" {_TEXT}', descriptor_pb2.FileDescriptorProto())
)
Example, SequenceExample = (
    message_factory.GetMessageClass(_POOL.FindMessageTypeByName(name))
    for name in ("Example", "SequenceExample")
)
DTYPES = {"int64_list": np.int64, "float_list": np.float32}


def value_of(feature):
    if (kind := feature.WhichOneof("kind")) is None:
        return None
    values = list(getattr(feature, kind).value)
    return values if kind == "bytes_list" else np.array(values, DTYPES[kind])


def fill(feature, value):
    if value is not None:
        kind = "bytes_list" if isinstance(value, list) else _KINDS[1 + (value.dtype.kind == "i")]
        getattr(feature, kind).SetInParent()
        getattr(feature, kind).value.extend(value if isinstance(value, list) else value.tolist())


def features_of(message):
    return {name: value_of(feature) for name, feature in message.features.items.items()}


def serialized(features):
    message = Example()
    for name, value in features.items():
        fill(message.features.items[name], value)
    return message.SerializeToString()


def plain(value):
    """A form in which == compares types too, and NaN equals NaN."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return (value.dtype.name, str(value.tolist())) if isinstance(value, np.ndarray) else value


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def header(length):
    return struct.pack("<Q", length) + masked_crc(struct.pack("<Q", length))


def framed(records):
    return b"".join(header(len(record)) + record + masked_crc(record) for record in records)


int_lists = st.lists(st.integers(-(2**63), 2**63 - 1), max_size=5).map(
    lambda v: np.array(v, np.int64)
)
float_lists = st.lists(st.floats(width=32), max_size=5).map(lambda v: np.array(v, np.float32))
bytes_lists = st.lists(st.binary(max_size=200), max_size=3)
values = st.none() | int_lists | float_lists | bytes_lists
examples = st.dictionaries(st.text(max_size=4), values, max_size=4)
