import gzip
import io
import json
import os
import tarfile

import pytest

import bbox_codec as bc
from tests.boxdecode.test_decoder import LEVELS

CONFIG = {
    "decode_type": "yolov8",
    "detection_threshold": 0.5,
    "nms_iou_threshold": 0,
    "topk": 24,
    "num_classes": 80,
    "original_width": 512,
    "original_height": 256,
    "model_width": 256,
    "model_height": 128,
    "dq_scale": [4],
    "dq_zp": [-3],
    "labels": ["a", "b"],
    "buffers": {"output": {"size": 580}},
}


def plugin(kernel, inputs, output, **params):
    nodes = {"input_nodes": [{"name": name} for name in inputs], "output_nodes": [{"name": output}]}
    return nodes | {"config_params": {"kernel": kernel, "params": params}}


MANIFEST = {
    "plugins": [
        plugin("quantization_transform", [], "in", input_shapes=[[1, 480, 640, 3]]),
        plugin("dequantization_transform", [], "a", channel_params=[[2, 1]]),
        plugin("dequantization_transform", [], "b", channel_params=[[8, 5]]),
        plugin("pass_through", ["b", "float", "a"], "out"),
    ]
}


def tar(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def test_overrides_go_field_by_field(tmp_path):
    files = {
        "../m.elf": bytes(5000),
        "etc/boxdecode_x.json": {},
        "etc/0_boxdecoder.json": CONFIG,
        "m_mpk.json": MANIFEST,
    }
    (tmp_path / "m.tar.gz").write_bytes(gzip.compress(tar(files)))
    decoder = bc.BoxDecoder.from_archive(
        tmp_path / "m.tar.gz", None, 0, 300, top_k=7, resize="stretch"
    )
    assert (decoder.score_threshold, decoder.iou_threshold, decoder.top_k) == (0.5, None, 7)
    assert (decoder.quantization, decoder.names, decoder.resize) == (
        ((0.25, -3),),
        {0: "a", 1: "b"},
        "stretch",
    )
    assert decoder(LEVELS).size == (512, 300)
    assert bc.boxdecode.read_archive(tmp_path / "m.tar.gz")["frame_size"] == 580
    assert os.listdir(tmp_path) == ["m.tar.gz"]
    with pytest.raises(bc.FormatError, match="pass `decode_type`"):
        decoder(LEVELS[:1])
    with pytest.raises(ValueError, match="top_k"):
        bc.BoxDecoder.from_archive(tmp_path / "m.tar.gz", top_k=-1)


def test_an_unpacked_manifest(tmp_path):
    (tmp_path / "m_mpk.json").write_text(json.dumps(MANIFEST), encoding="utf-8-sig")
    (tmp_path / "._m_mpk.json").write_bytes(b"\0\5")
    decoder = bc.BoxDecoder.from_archive(tmp_path, "yolox")
    assert (decoder.model_size, decoder.quantization) == ((640, 480), ((0.125, 5), None, (0.5, 1)))
    with pytest.raises(ValueError, match="width and height"):
        decoder(LEVELS)


GOOD = tar({"boxdecoder.json": CONFIG, "m.elf": bytes(2000)})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "tar archive"),
        (b"<html>", "web page"),
        (gzip.compress(GOOD)[:-3], "cut short"),
        (GOOD[:2000], "damaged"),
        (GOOD[:1024], "damaged"),
        (GOOD[:1030] + b"x" + GOOD[1031:], "damaged"),
        (tar({"a": b""}), "neither"),
        (tar({"boxdecoder.json": b"{"}), "boxdecoder.json"),
        (tar({"boxdecoder.json": []}), "boxdecoder.json"),
        (tar({"boxdecoder.json": b"[" * 10**5}), "nested"),
        (tar({"boxdecoder.json": CONFIG | {"topk": "many"}}), "top_k"),
        (tar({"a_mpk.json": {}}), "plugins"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage(data, cause):
    with pytest.raises(bc.FormatError, match=cause):
        bc.BoxDecoder.from_archive(data)


def test_every_packaged_setting_is_read():
    config = CONFIG | {"nms_iou_threshold": 0.75}
    decoder = bc.BoxDecoder.from_archive(tar({"boxdecoder.json": config}))
    assert (decoder.decode_type, decoder.model_size) == ("yolov8", (256, 128))
    assert (decoder.score_threshold, decoder.iou_threshold, decoder.top_k) == (0.5, 0.75, 24)
    assert decoder.source_size == (512, 256)
    assert decoder.num_classes is None  # the heads' shapes outrank it


def test_the_models_size_is_that_of_its_first_input():
    shapes = [[1, 480, 640, 3], [1, 7, 9, 3]]
    manifest = {"plugins": [plugin("quantization_transform", [], "in", input_shapes=shapes)]}
    assert bc.boxdecode.read_archive(tar({"m_mpk.json": manifest}))["model_size"] == (640, 480)


def test_a_plain_tar_may_start_like_compressed_data():
    # A tar starts with its first member's name, and these two letters are a zlib header.
    data = tar({"x^/boxdecoder.json": CONFIG})
    assert bc.boxdecode.read_archive(data)["top_k"] == 24


def test_the_numbered_config_outranks_the_plain_one_and_that_any_other():
    names = ["0_boxdecoder.json", "boxdecoder.json", "boxdecode_a.json"]
    for best in range(len(names)):
        files = {name: CONFIG | {"topk": 1 + names.index(name)} for name in reversed(names[best:])}
        assert bc.boxdecode.read_archive(tar(files))["top_k"] == 1 + best


@pytest.mark.parametrize(
    ("preproc", "resize"),
    [
        ({}, "letterbox"),
        ({"aspect_ratio": True, "padding_type": "CENTER"}, "letterbox"),
        ({"aspect_ratio": True, "padding_type": "TOPLEFT"}, "letterbox-top-left"),
        ({"aspect_ratio": False, "padding_type": "CENTER"}, "stretch"),
    ],
)
@pytest.mark.parametrize("decode_type", ["yolox", "detr"])
def test_the_boards_resize_outranks_the_familys(decode_type, preproc, resize):
    files = {"boxdecoder.json": CONFIG} | ({"0_preproc.json": preproc} if preproc else {})
    assert bc.BoxDecoder.from_archive(tar(files), decode_type).resize == resize


def test_an_unknown_padding_is_not_guessed():
    data = tar({"boxdecoder.json": CONFIG, "0_preproc.json": {"padding_type": "BOTTOMRIGHT"}})
    with pytest.raises(ValueError, match="BOTTOMRIGHT.*`resize`"):
        bc.BoxDecoder.from_archive(data)
    assert bc.BoxDecoder.from_archive(data, resize="stretch").resize == "stretch"


@pytest.mark.parametrize("decode_type", ["detr", "detr-focal"])
def test_detr_has_no_nms_unless_the_caller_asks(decode_type):
    data = tar({"boxdecoder.json": CONFIG | {"decode_type": decode_type, "nms_iou_threshold": 0.5}})
    assert bc.BoxDecoder.from_archive(data).iou_threshold is None
    assert bc.BoxDecoder.from_archive(data, iou_threshold=0.6).iou_threshold == 0.6
