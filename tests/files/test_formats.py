import io
from itertools import combinations, product

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.spatial.distance import cdist

import densepeak
from densepeak.files import memory

X = np.array([[1.5, 2], [3, 4.25], [5, 6], [7, 9]])
ARFF = """% A comment
@RELATION points
@attribute 'first axis' REAL
@attribute y numeric
@attribute note string
@attribute grade {1, 2}
@data
1.5,2,'a, b',1
% another
3,4.25,'it\\'s',2

5,6,?,1
7, 9, plain, 2
"""


def pair_lines(pairs, base=1):
    return "".join(f"{i + base} {j + base} {cdist(X, X)[i, j]}\n" for i, j in pairs)


def test_arff(read):
    data = read(ARFF, "points.arff")
    assert_array_equal(data.X, X)
    assert data.columns.used == ["first axis", "y"]
    assert data.table.cells["note"].to_pylist() == ["a, b", "it's", "?", "plain"]
    with pytest.raises(ValueError, match="line 12, column 'y'"):
        read(ARFF.replace("5,6", "5,six"), "points.arff")


@pytest.mark.parametrize(
    "arrays",
    [
        {"points": X},
        {"X": X, "y": [0, 0, 1, 1]},
        {"data": X, "other": X.T},
        {"x": X[:, 0], "y": X[:, 1]},
    ],
)
@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_named_arrays(read, tmp_path, arrays, suffix):
    path = tmp_path / f"arrays{suffix}"
    np.savez(path, **arrays) if suffix == ".npz" else savemat(path, arrays)
    assert_array_equal(read(path).X, X)


def test_two_matrices_need_a_choice(read, tmp_path):
    np.savez(tmp_path / "two.npz", a=X, b=2 * X)
    with pytest.raises(ValueError, match=r"--sheet; the file has a \(4, 2\), b"):
        read(tmp_path / "two.npz")
    assert_array_equal(read(tmp_path / "two.npz", sheet="b").X, 2 * X)


@pytest.mark.parametrize("array", [X, X.astype(">f4"), np.rec.fromarrays(X.T, names="a,b")])
def test_npy(read, tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert_array_equal(read(tmp_path / "a.npy").X, X)


@pytest.mark.parametrize(
    ("array", "message"), [(np.array([{}]), "pickled"), (np.zeros((2, 2, 2)), "shape")]
)
def test_npy_that_is_no_table(read, tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.npy")


def test_parquet_file_and_folder(read, tmp_path):
    frame = pd.DataFrame(X, columns=["x", "y"], index=[9, 3, 5, 1])
    frame = frame.assign(when=pd.Timestamp("2020-01-01"), ok=True, note=["a", None, "c", "d"])
    frame.to_parquet(tmp_path / "whole.parquet")
    (tmp_path / "parts").mkdir()
    frame[:2].to_parquet(tmp_path / "parts" / "0.parquet", index=False)
    frame[2:].to_parquet(tmp_path / "parts" / "1.parquet", index=False)
    assert_array_equal(read(tmp_path / "whole.parquet").X, X)
    assert_array_equal(read(tmp_path / "parts").X, X)


@pytest.mark.parametrize("index", [pd.Index([9, 3, 5, 1]), pd.RangeIndex(10, 14)])
def test_parquet_from_pandas_keeps_its_index_periods_and_categories_apart(read, tmp_path, index):
    months = pd.period_range("2020-01", periods=4, freq="M")
    frame = pd.DataFrame(X, columns=["x", "y"]).assign(
        month=months, zone=pd.Categorical([1, 2] * 2)
    )
    frame.set_axis(index.rename("shop")).to_parquet(tmp_path / "a.parquet")
    data = read(tmp_path / "a.parquet")
    assert_array_equal(data.X, X)
    assert data.table.cells["shop"].to_pylist() == index.tolist()
    assert data.table.cells["month"].to_pandas().tolist() == months.tolist()


def test_several_sheets_of_numbers_need_a_choice(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, factor in {"Summary": 9, "Data": 1}.items():
            pd.DataFrame(X * factor, columns=["x", "y"]).to_excel(book, sheet_name=name)
    with pytest.raises(ValueError, match=r"\(Summary, Data\); choose one with --sheet"):
        read(tmp_path / "a.xlsx")
    assert_array_equal(read(tmp_path / "a.xlsx", sheet="data").X, X)


def test_formulas_that_were_never_computed_are_not_read_as_empty(read, tmp_path):
    pd.DataFrame({"x": [1, 2], "y": ["=A2*2", "=A3*2"]}).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(ValueError, match="cell B2 is a formula with no saved value"):
        read(tmp_path / "a.xlsx")


def test_read_table_leaves_out_a_total_and_no_row_with_gaps(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("n,x\na,$1\nb,$2\nc,\nTotal,$3\n")
    with pytest.warns(UserWarning, match="totals and footnotes: line 5"):
        assert_array_equal(densepeak.read_table(path)["x"], [1, 2, np.nan])
    path.write_text("n,x\na,1\nb,2\nc,\n")
    assert len(densepeak.read_table(path)) == 3


def test_workbook_with_notes_a_title_and_an_offset(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in [["Survey"], [], [None, "id", "x", "y"], *([None, "007", *row] for row in X)]:
        sheet.append(row)
    sheet["C5"] = "3"
    book.save(tmp_path / "book.xlsx")
    data = read(tmp_path / "book.xlsx")
    assert_array_equal(data.X, X)
    assert data.table.cells["id"].to_pylist() == ["007"] * 4
    sheet["D6"] = "#DIV/0!"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="row 6, column 'y'"):
        read(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="the sheets are Sheet, data"):
        read(tmp_path / "book.xlsx", sheet="other")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".npz", ".mat", ".arff", ".xls"])
@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n" * 30, b"PK\x03\x04 cut short"])
def test_a_file_that_is_not_what_its_name_says(read, suffix, content):
    with pytest.raises(ValueError, match=r"not a readable|not in NumPy|ARFF file|not supported"):
        read(content, "file" + suffix)


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize(
    "pairs", [list(combinations(range(4), 2)), list(product(range(4), repeat=2))]
)
def test_a_list_of_distances_is_a_matrix(read, pairs, base):
    data = read(pair_lines(pairs, base))
    assert data.metric == "precomputed"
    assert_array_equal(data.X, cdist(X, X))
    assert data.table.cells["point"].to_pylist() == list(range(base, base + 4))
    assert read(pair_lines(pairs, base), metric="euclidean").X.shape == (len(pairs), 3)


def test_heights_on_a_grid_are_not_distances(read):
    text = "".join(f"{i} {j} {i + 2 * j + 0.5}\n" for i, j in product(range(8), repeat=2))
    assert read(text).X.shape == (64, 3)


def test_a_list_with_absent_pairs_is_a_graph_only_if_asked(read):
    text = "".join(f"{i} {j} {j - i - 1}.0\n" for i, j in list(combinations(range(9), 2))[:-1])
    with pytest.raises(ValueError, match="1 of its 36 pairs are absent"):
        read(text)
    assert read(text, metric="precomputed").X.nnz == 70  # zeros are stored


def test_read_table_gives_numbers_and_leaves_text_alone():
    source = "id,x,n,class\n007,1.5,1,NA\n008,,2,b\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(source.encode())))
        frame = densepeak.read_table("-")
    assert frame["id"].tolist() == ["007", "008"]
    assert frame["class"].tolist() == ["NA", "b"]
    assert frame["n"].dtype == np.int64
    assert_array_equal(frame["x"], [1.5, np.nan])
    assert frame.attrs["features"] == ["x", "n"]


def test_a_file_too_large_for_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    with pytest.raises(MemoryError, match="needs at least"):
        read("1,2\n" * 1000)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("iris.data", "iris"),
        ("seeds_dataset.txt", "seeds"),
        ("new-thyroid.data", "new_thyroid"),
        ("segment.arff", "segment"),
        ("dpc.arff", "dpc_fig2c"),
        ("aggregation.mat", "aggregation"),
    ],
)
def test_published_files(read, data_folder, dataset, file, name):
    expected, _ = dataset(f"papers/{name}")
    assert_allclose(read(data_folder / "raw" / file).X, expected)
    frame = densepeak.read_table(data_folder / "raw" / file)
    assert_allclose(frame[frame.attrs["features"]], expected)


def test_published_padded_columns_and_distances(data_folder, dataset):
    assert densepeak.read_table(data_folder / "raw/dim2.txt").shape == (1351, 2)
    distances = densepeak.read_table(data_folder / "raw/flame_distance.dat")
    flame, _ = dataset("papers/flame")
    assert distances.attrs["metric"] == "precomputed"
    assert_allclose(distances, cdist(flame, flame), atol=1e-5)
