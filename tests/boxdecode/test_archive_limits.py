"""The limits on a model's archive, packed and unpacked."""

import tarfile

import pytest

import bbox_codec as bc
from bbox_codec.boxdecode import _members, read_archive
from tests.boxdecode.test_archive import tar

SETTINGS = b'{"topk": 7}'


@pytest.fixture(params=["tar", "folder"])
def store(request, tmp_path):
    def as_folder(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        return tmp_path

    return tar if request.param == "tar" else as_folder


def test_the_number_of_files(store):
    files = {"boxdecoder.json": SETTINGS} | {f"{number}": b"" for number in range(9999)}
    assert read_archive(store(files)) == {"top_k": 7}
    with pytest.raises(bc.FormatError, match="at most 10000 files"):
        read_archive(store(files | {"one more": b""}))


def test_the_size_of_all_settings(store):
    files = {"boxdecoder.json": SETTINGS.ljust(2**24 - 2), "preproc.json": b"{}", "model": b"x"}
    assert read_archive(store(files)) == {"top_k": 7}
    with pytest.raises(bc.FormatError, match=f"at most {2**24} bytes of settings"):
        read_archive(store(files | {"preproc.json": b"{ }"}))


def test_folders_count_as_files(tmp_path, monkeypatch):
    monkeypatch.setattr(_members, "MAX_MEMBERS", 2)
    for name in "abcd":
        (tmp_path / name).mkdir()
    with pytest.raises(bc.FormatError, match="at most 2 files"):
        read_archive(tmp_path)


def header(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("model")
    member.size = size
    member.type = kind
    return member.tobuf()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (header(2**32), f"at most {2**32} bytes unpacked"),
        (header(2**32 - 512), "damaged"),
        (header(2**14 + 1, tarfile.GNUTYPE_LONGNAME), "implausible size"),
        (header(2**14, tarfile.GNUTYPE_LONGNAME), "damaged"),
    ],
    ids=range(4),
)
def test_a_size_is_refused_before_reading_towards_it(data, cause):
    with pytest.raises(bc.FormatError, match=cause):
        read_archive(data)


def test_the_padding_at_the_end():
    archive = tar({"boxdecoder.json": SETTINGS})[:1536]  # a header, its file and one empty block
    assert read_archive(archive + bytes(2**21)) == {"top_k": 7}
    for ending in bytes(2**21 + 1), bytes(99) + b"x":
        with pytest.raises(bc.FormatError, match="end in zeros"):
            read_archive(archive + ending)


def test_an_empty_settings_file_is_named(store):
    with pytest.raises(bc.FormatError, match="settings in boxdecoder.json"):
        read_archive(store({"boxdecoder.json": b""}))
