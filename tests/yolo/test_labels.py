import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bbox_codec as bc
from tests.yolo.files import BOX, ROW, make

rows = st.lists(
    st.tuples(st.integers(0, 900), *[st.floats(0.3, 0.7)] * 2, *[st.floats(0.01, 0.5)] * 2),
    max_size=5,
    unique_by=lambda row: row[0],
)
spellings = st.sampled_from(
    [
        (" ", "."),
        ("\t", "."),
        ("  ", "."),
        (",", "."),
        (", ", "."),
        (";", ","),
        (" ", ","),
        ("\t", ","),
        ("\xa0", "."),
    ]
)


@given(
    rows,
    st.sampled_from(["{!r}", "{:.6f}", "{:.18e}", "{:+.30f}", "{:.3E}"]),
    spellings,
    st.sampled_from(["\n", "\r\n", "\r", " \n\n", " # note, 1 2\n", ",,\r\n"]),
    st.sampled_from(["", "\ufeff", "# c x y\n"]),
)
def test_agrees_with_python_floats(tmp_path, rows, form, spelling, line_end, start):
    texts, (separator, point) = [[form.format(value) for value in row] for row in rows], spelling
    content = start + line_end.join(separator.join(row).replace(".", point) for row in texts)
    expected = np.float32([[float(text) for text in row] for row in texts]).reshape(-1, 5)
    np.testing.assert_array_equal(
        bc.yolo.read_labels(make(tmp_path, {"a": content}) / "a"), expected
    )


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=9))
def test_a_polygon_becomes_its_bounds(tmp_path, points):
    points = np.array([(0.4, 0.4), (0.6, 0.5), *points])
    make(tmp_path, {"a": " ".join(map(str, [3, *points.ravel()]))})
    low, high = points.min(axis=0), points.max(axis=0)
    np.testing.assert_allclose(
        bc.yolo.read_labels(tmp_path / "a"), [[3, *(low + high) / 2, *high - low]], atol=1e-6
    )


@given(rows)
def test_written_labels_read_back_exactly(tmp_path, rows):
    labels = np.float32(rows).reshape(-1, 5)
    bc.yolo.write_labels(tmp_path / "a", labels)
    np.testing.assert_array_equal(bc.yolo.read_labels(tmp_path / "a"), labels)
    np.testing.assert_array_equal(np.float32((tmp_path / "a").read_text().split()), labels.ravel())


@pytest.mark.parametrize(
    "row",
    [[0.5, 0, 0, 1, 1], [0, 80, 0, 1, 1], [0, 0, 0, -1, 1], [0, np.nan, 0, 1, 1], [0, 0, 0, 1]],
)
def test_the_writer_refuses_what_the_reader_would(tmp_path, row):
    with pytest.raises(ValueError):
        bc.yolo.write_labels(tmp_path / "a", [row])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 80 30 120 70", "not pixels"),
        ("0 0.1 0.1 0.2 0.2 30 0.3", "not pixels"),
        ("-1 .5 .5 .2 .4", "whole class"),
        ("2 .5 .5 .2 .4", "has a name"),
        ("0 .5 .5 .2", "5 columns"),
        ("0 .5 .5 .2 .4 1 1 1", "5 columns"),
        ("0 .5 .5 -.2 .4", "negative"),
        ("0 inf .5 .2 .4", "finite"),
        ("0 1e999 .5 .2 .4", "finite"),
        ("0,,.5,.5,.2,.4", "finite"),
        ("0 .5.5 .2 .4", "finite"),
        ("0 .5-.5 .2 .4", "finite"),
        ("0 1e .5 .2 .4", "finite"),
        ("0 0.1,0.2 0.3 0.4", "finite"),
        ("\x1b[2J", r"\\x1b"),
        ("0\0", "UTF-8"),
    ],
)
def test_bad_rows_name_file_and_line(tmp_path, row, cause):
    files = {f"{stem}.png": None for stem in "abc"} | {
        "a.txt": ROW,
        "b.txt": f"{ROW}\r\n\r\n{row}\nx",
        "c.txt": row,
    }
    make(tmp_path, files | {"classes.txt": "x\ny\n"})
    with pytest.raises(bc.FormatError, match=rf"b\.txt: line 3: .*{cause}.*affected: 2"):
        bc.yolo.Dataset(tmp_path)
    dataset = bc.yolo.Dataset(tmp_path, on_error="skip")
    assert [path.name for path in dataset.image_paths] == ["a.png"]
    assert [(problem.path.name, problem.line) for problem in dataset.problems] == [
        ("b.txt", 3),
        ("c.txt", 1),
    ]


def test_repairs_are_listed(tmp_path):
    lines = [
        ROW,
        "0.0 0.50 .5 .2 .4",
        "0 .95 .5 .2 .4",
        "0 .90001 .5 .2 .4",
        "0 1.5 .5 .2 .4",
        "1 .5 .5 .2 .4 .9",
        "2 .5 .5 .2 .4 .9",
    ]
    files = {
        "images/a.png": None,
        "labels/a.txt": "\n".join(lines),
        "images/b.png": None,
        "labels/b.txt": ROW,
        "labels/c.txt": ROW,
    }
    dataset = bc.yolo.Dataset(make(tmp_path, files))
    found = [
        (problem.path.name, problem.line, problem.message.split()[0])
        for problem in dataset.problems
    ]
    assert found == [
        ("a.txt", 2, "dropped"),
        ("a.txt", 3, "clipped"),
        ("a.txt", 5, "dropped"),
        ("a.txt", 6, "ignored"),
        ("c.txt", None, "ignored"),
    ]
    np.testing.assert_allclose(dataset.labels(0)[:2], [BOX, [0, 0.925, 0.5, 0.15, 0.4]], atol=1e-6)
    assert (len(dataset.labels(0)), len(dataset.labels(1)), list(dataset.names)) == (
        5,
        1,
        [0, 1, 2],
    )


def test_files_keep_their_rows_across_chunks(tmp_path):
    files = {f"{i}.png": None for i in range(6)} | {
        f"{i}.txt": f"{i} .5 .5 .2 .4\n#{'.' * 10**6}" for i in (0, 1, 3, 4, 5)
    }
    dataset = bc.yolo.Dataset(make(tmp_path, files))
    assert [dataset.labels(i)[:, 0].tolist() for i in range(6)] == [[0], [1], [], [3], [4], [5]]
