import csv
import datetime
import gzip
import os
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from densepeak import read_table
from densepeak.files.atomic import atomic_write
from densepeak.files.columns import Choice
from densepeak.files.writing import check_format, write_table

TEXT = 'id,x,note,cluster\n007,1.50,NA,a\n008,,"say ""hi"", Zoë",b\n009,1e3,=1+1,c\n'
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1"]


@pytest.fixture
def write(tmp_path):
    def write(data, name):
        path = tmp_path / name
        with atomic_write(path) as file:
            write_table(data.table, {"cluster": data.spread(np.arange(len(data.rows)))}, file, path)
        return path

    return write


def test_text_keeps_every_cell_and_an_existing_cluster_column(read, write):
    expected = [f"{a},{b}" for a, b in zip(TEXT.splitlines(), ["cluster_2", 0, "", 1], strict=True)]
    assert write(read(TEXT), "out.csv").read_text("utf-8").splitlines() == expected
    assert (
        gzip.decompress(write(read(TEXT), "out.csv.gz").read_bytes()).decode().splitlines()
        == expected
    )
    assert write(read(TEXT), "out.tsv").read_text("utf-8").splitlines()[1] == "007\t1.50\tNA\ta\t0"


def test_a_european_file_stays_european(read, write):
    written = write(read("\ufeff;x\r\n0;1,5\r\n"), "out.csv")
    assert written.read_bytes() == "\ufeff;x;cluster\n0;1,5;0\n".encode()


def test_text_to_parquet(read, write):
    assert parquet.read_table(write(read(TEXT), "out.parquet")).to_pydict() == {
        "id": ["007", "008", "009"],
        "x": [1.5, None, 1000],
        "note": ["NA", 'say "hi", Zoë', "=1+1"],
        "cluster": ["a", "b", "c"],
        "cluster_2": [0, None, 1],
    }


def test_long_whole_numbers_keep_their_digits(read, write):
    data = read("id,x\n12345678901234567891,1\n12345678901234567892,2\n")
    assert pd.read_parquet(write(data, "out.parquet"))["id"][1] == "12345678901234567892"
    assert (
        openpyxl.load_workbook(write(data, "out.xlsx")).active["A3"].value == "12345678901234567892"
    )


def test_long_whole_numbers_stored_as_floats_keep_their_digits(read, write, tmp_path):
    frame = pd.DataFrame({"account": [12345678901, None, 10**14], "x": [-0.0, 1.5, 1e300]})
    frame.to_parquet(tmp_path / "in.parquet")
    data = read(tmp_path / "in.parquet")
    assert data.columns.left_out == {"account": "identifier"}
    assert write(data, "out.csv").read_text().split()[1:] == [
        "12345678901,-0,0",
        ",1.5,1",
        "100000000000000,1e+300,2",
    ]


@pytest.mark.parametrize("code", ["01067", "+4915112345"])
def test_a_rare_code_keeps_its_spelling_in_parquet(read, write, code):
    data = read(f"area,x\n80331,1\n{code},2\n" + "80331,3\n" * 1000)
    assert pd.read_parquet(write(data, "out.parquet"))["area"][1] == code


def test_times_keep_their_nanoseconds(read, write, tmp_path):
    path = tmp_path / "in.parquet"
    parquet.write_table(pa.table({"t": pa.array([1], pa.time64("ns")), "x": [1.5]}), path)
    assert write(read(path), "out.csv").read_text().split()[1] == "00:00:00.000000001,1.5,0"
    assert pa.array(read_table(path)["t"]).cast(pa.int64()).to_pylist() == [1]


def test_arff_escapes_lose_no_character(read, write):
    text = "@attribute x real\n@attribute t string\n@data\n" + r"1,'it\'s\na\\n'"
    assert write(read(text, "in.arff"), "out.csv").read_text().split()[1] == r"1,it's\na\n,0"


def test_a_decimal_comma_does_not_apply_to_stored_numbers(read, tmp_path):
    pd.DataFrame({"x": [1.125, "2,5"]}).to_excel(tmp_path / "in.xlsx", index=False)
    pd.DataFrame({"x": [Decimal("1.125"), Decimal("2.5")]}).to_parquet(tmp_path / "in.parquet")
    for name in "in.xlsx", "in.parquet":
        assert read(tmp_path / name, decimal=",").X.tolist() == [[1.125], [2.5]]


def test_characters_that_xml_forbids_leave_a_workbook_readable(read, write):
    sheet = openpyxl.load_workbook(write(read("x,t\n1,a\uffff\n"), "out.xlsx")).active
    assert sheet["B2"].value == "a_xFFFF_"


def test_amounts_and_ids_keep_their_spelling_in_parquet(read, write):
    written = pd.read_parquet(write(read("id,price,x\n1.10,$5,1\n1.1,$6,2\n"), "out.parquet"))
    assert written.iloc[0].tolist() == ["1.10", "$5", 1, 0]


def test_a_column_of_vectors_is_clustered_and_written_whole(read, write, tmp_path):
    stored = pa.table({"n": [4, 5, 6], "emb": [[1.0, 2.0], None, [3.0, 4.5]]})
    parquet.write_table(stored, tmp_path / "in.parquet")
    data = read(tmp_path / "in.parquet", choice=Choice(["emb"]))
    assert (data.X.tolist(), data.rows.tolist()) == ([[1, 2], [3, 4.5]], [0, 2])
    assert parquet.read_table(write(data, "out.parquet")).drop_columns("cluster").equals(stored)
    assert write(data, "out.csv").read_text().splitlines()[:2] == [
        "n,emb,cluster",
        '4,"[1.0, 2.0]",0',
    ]


def test_a_workbook_holds_text_as_text(read, write):
    text = TEXT.replace("note", "=note").replace(",a\n", ",\x1b#N/A\n")
    sheet = openpyxl.load_workbook(write(read(text), "out.xlsx")).active
    assert [cell.value for cell in sheet[2]][:3] == ["007", 1.5, "NA"]
    assert [(sheet[at].value, sheet[at].data_type) for at in ("C1", "C4")] == [
        ("=note", "s"),
        ("=1+1", "s"),
    ]
    assert sheet["E3"].value is None


def test_parquet_keeps_its_types(read, write, tmp_path):
    stored = pa.table(
        {
            "x": pa.array([1.1, 2], pa.float32()),
            "id": pa.array([2**62 + 1, None]),
            "tags": pa.array([[1, 2], []]),
            "kind": pa.array(["a", None]).dictionary_encode(),
            "when": pa.array([0, 1], pa.timestamp("ms", "UTC")),
        }
    )
    parquet.write_table(stored, tmp_path / "in.parquet")
    data = read(tmp_path / "in.parquet")
    assert parquet.read_table(write(data, "out.parquet")).drop_columns("cluster").equals(stored)
    assert (
        write(data, "out.csv")
        .read_text()
        .splitlines()[1]
        .startswith(f'1.1,{2**62 + 1},"[1, 2]",a,')
    )
    assert openpyxl.load_workbook(write(data, "out.xlsx")).active["B2"].value == str(2**62 + 1)


def test_a_workbook_keeps_its_types(read, write, tmp_path):
    rows = [
        ("x", "when", "code"),
        (1, datetime.datetime(2020, 1, 2), "a"),
        (2.5, None, 7),
        (3, None, "b"),
    ]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    data = read(tmp_path / "in.xlsx")
    assert [
        row[:3] for row in openpyxl.load_workbook(write(data, "out.xlsx")).active.values
    ] == rows
    assert pd.read_parquet(write(data, "out.parquet"))["code"].tolist() == ["a", "7", "b"]


def test_text_from_another_format_cannot_become_a_formula(read, write, tmp_path):
    frame = pd.DataFrame({"=name": [*FORMULAS, "-5", "a=b"], "x": -np.arange(1.0, 8)})
    frame.to_parquet(tmp_path / "in.parquet")
    with write(read(tmp_path / "in.parquet"), "out.csv").open(newline="") as file:
        names, numbers, _ = zip(*csv.reader(file), strict=True)
    assert list(names) == ["'=name", *(f"'{cell}" for cell in FORMULAS), "-5", "a=b"]
    assert numbers[1] == "-1"


def test_formats_and_sizes_that_cannot_be_written(tmp_path):
    with pytest.raises(ValueError, match=r"cannot write \.json"):
        check_format(tmp_path / "out.json")
    with pytest.raises(ValueError, match="a workbook holds 1,048,575 rows"):
        check_format(tmp_path / "out.xlsx", 1_048_576, 3)


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")
def test_a_write_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\r\n1.50,NA\r\n\r\n+2,3\r\n\r\n", "x,y,cluster\n1.50,NA,\n+2,3,0\n"),
        ("n;x\nb,c;1,50\n007;5\n", "n;x;cluster\nb,c;1,50;0\n007;5;1\n"),
        ('n x\n a  1.50\n"b,  c"\t4 \n', 'n,x,cluster\na,1.50,0\n"b,  c",4,1\n'),
        ('x, n\n1,  "a, b"\n2, 5" c\n', 'x,n,cluster\n1,"a, b",0\n2,"5"" c",1\n'),
        ("x,n,m\n1,a\n,,\n2,b,c\n3\n4,d,e\n", "x,n,m,cluster\n1,a,,0\n2,b,c,1\n3,,,2\n4,d,e,3\n"),
        ('x,n\n1,"a\r\nb"\n2,"c"\n', 'x,n,cluster\n1,"a\r\nb",0\n2,c,1\n'),
    ],
)
def test_cells_go_back_as_they_came(read, write, text, expected):
    assert write(read(text), "out.csv").read_bytes().decode() == expected
