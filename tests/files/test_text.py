import bz2
import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from densepeak.files import cells, numbers
from densepeak.files.quotes import Dialect

CLEAN = "name,x,y\nAnn Lee,1.5,-2.25\nZoë,1234.5,4\nBo,0.125,6.5\n"
BARE = "1.5,-2.25\n1234.5,4\n0.125,6.5\n"
X = [[1.5, -2.25], [1234.5, 4], [0.125, 6.5]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "no header": BARE,
    "no final line end": CLEAN.rstrip(),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "mac line ends and quotes": CLEAN.replace("\n", "\r").replace("Bo", '"Bo"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and no header": "\ufeff" + BARE,
    "tabs": CLEAN.replace(",", "\t"),
    "doubled tabs": CLEAN.replace(",", "\t").replace("\t4", "\t\t4"),
    "pipes": CLEAN.replace(",", "|"),
    "comma and space": CLEAN.replace(",", ", "),
    "padded columns": "   1.5   -2.25\n1234.5       4  \n 0.125     6.5\n",
    "spaces and tabs": "1.5 \t-2.25\n1234.5 4\n0.125\t6.5\n",
    "spaces and a header": "x y\n" + BARE.replace(",", " "),
    "spaces and a long title": "My three best points\n" + BARE.replace(",", " "),
    "spaces and quoted names": 'n x y\n"Ann Lee" 1.5 -2.25\nZ 1234.5 4\nBo 0.125 6.5\n',
    "spaces and decimal commas": BARE.replace(",", " ").replace(".", ","),
    "tabs and numbered names": "Room 101\t1.5\t-2.25\nRoom 102\t1234.5\t4\nRoom 103\t0.125\t6.5\n",
    "decimal commas": GERMAN,
    "decimal commas and no header": BARE.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'x,y\n"1,5","-2,25"\n"1234,5",4\n"0,125","6,5"\n',
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "Arabic digits": CLEAN.replace("4", "\u0664"),
    "a row of no-break spaces": CLEAN.replace("Bo", "\u00a0,\u00a0,\nBo"),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03"),
    "separator hint": "sep=;\n" + GERMAN,
    "title": "Survey, 2024\n\n" + CLEAN,
    "title just above": "Survey\n" + CLEAN,
    "padded title": "Survey,,\n,,\n" + CLEAN,
    "title and no header": "Survey\n" + BARE,
    "details above": "Operator,Kim\nRuns,3\n\n" + CLEAN,
    "group names above": "Who,Where,\n" + CLEAN,
    "comments": "# one, two, three\n#four\n" + CLEAN.replace("Bo", "# five, 6, 7, 8\nBo"),
    "comment as header": "# x,y\n" + BARE,
    "names that start with a hash": CLEAN.replace("Bo", "#12").replace("name", "#"),
    "hash inside a quoted cell": CLEAN.replace("Bo", '"Bo\n# not a comment"'),
    "empty rows": "\n" + CLEAN.replace("Bo", "\n  \n,,\nBo") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "x,y\n" + BARE.replace("\n", ",\n"),
    "total row": CLEAN + "Total,1236.125,8.25\n",
    "row names from R": '"x" "y"\n"1" 1.5 -2.25\n"2" 1234.5 4\n"3" 0.125 6.5\n',
    "index from pandas": ",0,1\n0,1.5,-2.25\n1,1234.5,4\n2,0.125,6.5\n",
    "amounts as names": CLEAN.replace("x,y", "5 mg,10 mg"),
    "a very long cell": CLEAN.replace("Ann", "n" * 3_000_000),
    "years as names": CLEAN.replace("x,y", "2019,2020"),
    "falling years as names": CLEAN.replace("x,y", "2020,2005"),
    "a header of two lines": CLEAN.replace("name", '"full\nname"'),
    "tabs and unpaired quotes": CLEAN.replace(",", "\t").replace("Ann", '"A').replace("Bo", '"B'),
    "a name that starts like a comment": CLEAN.replace("Bo", "# 1 seller"),
    "dollars": CLEAN.replace(",1.5", ",$1.50").replace("1234.5", '"$1,234.50"'),
    "accounts": CLEAN.replace("-2.25", " $ (2.25)").replace(",4\n", ", $ 4.00 \n"),
    "euros": GERMAN.replace("1,5;", "1,50 €;").replace("1234,5", "1.234,50 €"),
    "percentages": "x,y\n1.5,-225%\n1234.5,400%\n0.125,650 %\n",
    "addresses": "at,x,y\n" + "".join(f"5 Main,{line}\n" for line in BARE.split()),
    "total and average": CLEAN + "Total,1236.125,8.25\nAverage,412,2.75\n\nSource: us,,\n",
    "total at the top": CLEAN.replace("y\n", "y\nTotal,1236.125,8.25\n"),
    "total in the second column": "id,n,x,y\n7,a,1.5,-2.25\n8,b,1234.5,4\n9,c,0.125,6.5\n,Sum,9,9",
    "subtotals": CLEAN.replace("Bo,", "A Total,1236,1.75\nBo,") + "B Total,0.125,6.5\n",
    "footnote": "x,y\n" + BARE + "\nSource: us\n",
    "index named by readr": "...1,x,y\n4,1.5,-2.25\n9,1234.5,4\n2,0.125,6.5\n",
    "two index columns": ",,x,y\n4,1,1.5,-2.25\n4,2,1234.5,4\n2,1,0.125,6.5\n",
    "lists in a cell": "x,y,tags\n" + BARE.replace("\n", ",10;20;30;40;50\n"),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_saved_variant_gives_the_clean_numbers(read, variant):
    assert_array_equal(read(SAME[variant]).X, X)


REFUSED = {
    "": "the file is empty",
    "x,y\n": "no data rows",
    "a,b\nc,d\n": "no column to cluster on",
    CLEAN.replace("1234.5", "oops"): "line 3, column 'x': 'oops'",
    CLEAN.replace("1.5", "oops"): "line 2, column 'x': 'oops'",
    "x,y\n" + BARE.replace("1.5", "#DIV/0!"): "line 2, column 'x'",
    CLEAN.replace("1234.5", "1_234"): "line 3, column 'x'",
    CLEAN.replace("Zoë", '"Zo\në"').replace("6.5", "six"): "line 5, column 'y'",
    "x,y\n1 kg,2\n3 kg,4\n5 kg,6\n": "line 2, column 'x': '1 kg'",
    "x,y\n$1,2\n€3,4\n$5,6\n": "line 2, column 'x'",
    "x,y\n10%,2\n0.3,4\n50%,6\n": "line 2, column 'x'",
    "x,y\n1,2\n#REF!,4\n#REF!,6\n": "line 3, column 'x': '#REF!'",
    "1,5\n2,05\n": "line 1 .* decimal comma",
    "0\n" + "2.5\n1.5\n" * 3: "line 1 .* --header or --no-header",
    "sample,50,10\n" + "a,2.1,3.3\n" * 5: "line 1 .* --header or --no-header",
    CLEAN.replace("Zoë", '"Zoë').replace("Bo", '"Bo'): "quote opened on line 3",
    BARE.replace("1.5", "oops"): "line 1 .* --header or --no-header",
    "x\n1,5\n7,5\n3,25\n": "line 2 .* could be two numbers.* --decimal",
    "sample,400,410,420\n" + "a,2.1,3.3,4.7\n" * 5: "line 1 .* --header or --no-header",
    "0,1,2\n5,3,8\n7,7,1\n": "line 1 .* --header or --no-header",
    CLEAN.replace("y\n", "y\n,cm,cm\n"): "lines 1 .* and 2 .* --skip-lines 2",
    CLEAN.replace("Bo", "Bo, Jr"): "line 4 has 4 cells where the table has 3",
    CLEAN.replace("Ann Lee", "Lee, Ann"): "line 2 has 4 cells where the table has 3",
    CLEAN.replace("Bo", '"Bo'): "quote opened on line 4",
    CLEAN.replace("6.5\n", '"6.'): "quote opened on line 4",
    "x,y\n1,5,2,5\n3,5,4,5\n": "line 1 names 2 columns, but the rows below have 4",
    "1 2 3\n4 5\n6 7 8\n": "line 2 has fewer than 3 cells",
    "x;y\n1,234;5\n2,500;6\n": "line 2, column 'x': the comma in 1,234 .* --decimal",
    "x;y\n1.234;5\n987;6\n": "the point in 1.234 .* --decimal",
    "x;y\n1,5;1.234\n2,5;987\n": "the point in 1.234 .* --decimal",
    "x;y\n1,5;2\n2.5;3\n": "mixes decimal points .*line 3.* with decimal commas .*line 2",
    CLEAN.encode("cp1252"): r"not utf-8 text \(line 3\).*--encoding",
    CLEAN.encode("utf-16"): "--encoding",
    BARE.encode("utf-16-le"): "NUL character.*--encoding",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=range(len(REFUSED)))
def test_an_unclear_file_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}, X),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}, X),
        (CLEAN.replace("y\n", "y\n,cm,cm\n"), {"skip_lines": [2]}, X),
        (CLEAN.replace(",", ":"), {"separator": ":"}, X),
        ("0,1,2\n5,3,8\n7,7,1\n", {"header": True}, [[5, 3, 8], [7, 7, 1]]),
        ("0,1,2\n5,3,8\n", {"header": False}, [[0, 1, 2], [5, 3, 8]]),
        ("x;y\n1,234;5\n", {"decimal": ","}, [[1.234, 5]]),
        ("x;y\n1,234;5\n", {"decimal": "."}, [[1234, 5]]),
        ("x\n1,5\n2\n", {"decimal": ","}, [[1.5], [2]]),
    ],
)
def test_the_option_that_a_message_offers_works(read, content, options, expected):
    assert_array_equal(read(content, **options).X, expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0\n1\n10\n11\n", [[0], [1], [10], [11]]),
        ("my value\n1\n2.5\n", [[1], [2.5]]),
        ("0,1\n0,2\n5,5\n", [[0, 1], [0, 2], [5, 5]]),
        ("1,2\n", [[1, 2]]),
        ("x,y\n1,2\n", [[1, 2]]),
        ("0,1\n" + "0.5,1.0\n" * 6, [[0.5, 1]] * 6),
        ("x,y\n1.234,2.345\n", [[1.234, 2.345]]),
        ('x,y\n"1,234",2.5\n', [[1234, 2.5]]),
        ('x,y\n"$1,234",2\n$ -,3\n', [[1234, 2], [0, 3]]),
        (",0\n0,2.5\n1,3.5\n", [[2.5], [3.5]]),
        ("Country,2020\nChad,2.5\nPeru,3\n", [[2.5], [3]]),
        ("a,b\nyes,TRUE\nNo,false\n", [[1, 1], [0, 0]]),
        ("0\n1\n2\n3\n4\n10\n", [[0], [1], [2], [3], [4], [10]]),
        ("n,x\nAverage,1\nGood,2\nColgate Total,5\n", [[1], [2], [5]]),
    ],
)
def test_small_tables_lose_no_row(read, content, expected):
    assert_array_equal(read(content).X, expected)


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "?", "inf", "-Infinity", "#N/A", " "])
@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("header", ["x,y\n", ""])
def test_a_row_with_a_gap_is_kept_but_not_clustered(read, gap, separator, header):
    data = read(f"{header}{gap},2\n3,4\n5,{gap}\n7,8\n".replace(",", separator))
    assert len(data.table.cells) == 4
    assert data.rows.tolist() == [1, 3]
    assert "2 rows have a missing or infinite value" in data.notes[-1]


@pytest.mark.parametrize(("separator", "late"), [(",", "1.5"), (";", "1,5")])
def test_a_fraction_after_30000_whole_numbers(read, separator, late):
    data = read(f"x{separator}y\n" + f"3{separator}4\n" * 30_000 + f"{late}{separator}4\n")
    assert data.X[-1].tolist() == [1.5, 4]


def test_a_total_without_a_word_is_told_by_its_numbers(read):
    rows = np.random.default_rng(0).integers(1, 50, (12, 2))
    data = read("n,x,y\n" + "".join(f",{x},{y}\n" for x, y in [*rows, rows.sum(axis=0)]))
    assert_array_equal(data.X, rows)
    assert data.notes == ("totals and footnotes have no cluster: line 14",)


@pytest.mark.parametrize("count", ["6", "6 2", "2 6", "6 2 3", "6,2", "6,"])
def test_a_first_line_that_counts_the_rows_is_no_row(read, count):
    body = (BARE * 2).replace(",4\n", ",4.0\n").replace(",", " " if "," not in count else ",")
    if len(count) > 3:
        body = body.replace("\n", " a\n")
    data = read(f"{count}\n{body}")
    assert_array_equal(data.X, X * 2)
    assert data.notes == ("skipped line 1, which counts the rows",)


def test_a_count_above_whole_numbers_could_be_a_row(read):
    text = "6 2\n" + "5 9\n3 1\n" * 3
    with pytest.raises(ValueError, match=r"line 1 .* count the 6 rows.* --skip-lines 1"):
        read(text)
    assert len(read(text, header=False).X) == 7
    assert len(read(text, skip_lines=[1]).X) == 6
    assert len(read(text + "4 4\n").X) == 8


@pytest.mark.parametrize("rows", ["-5,-9\n3,1\n", "1.5,2.5\n3,1.5\n"])
def test_a_count_could_be_a_row_wherever_whole_numbers_occur(read, rows):
    with pytest.raises(ValueError, match="could be data, or count the 6 rows"):
        read("6,2\n" + rows * 3)


def test_a_quoted_line_end_survives_the_edge_of_a_block():
    cell = "a" * (cells._BLOCK_BYTES[0] - 8) + "\r\nb"
    table, _ = cells.parse_cells(f'1,a\n2,"{cell}"\n', 1, 2, Dialect(","))
    assert table.column(1).to_pylist() == ["a", cell]


def test_a_word_after_30000_numbers(read):
    with pytest.raises(ValueError, match="line 30002, column 'y': 'oops'"):
        read("x,y\n" + "3,4\n" * 30_000 + "5,oops\n")


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2)])
def test_compressed_text(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_array_equal(read(packed, "table.csv" + suffix).X, X)
    with pytest.raises(ValueError, match=f"not a readable .csv{suffix} file"):
        read(packed[:-9], "table.csv" + suffix)


texts = st.text(st.sampled_from('ab é,;"\t\n#|'), max_size=6).map(lambda text: f"t{text}")
floats = st.floats(allow_nan=False, allow_infinity=False)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(st.tuples(texts, floats, floats), min_size=1, max_size=6), st.sampled_from(",\t|"))
def test_what_the_csv_module_writes_is_read_back_exactly(read, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("note", "x", "y"), *rows])
    data = read(text.getvalue())
    assert data.table.cells["note"].to_pylist() == [row[0] for row in rows]
    assert_array_equal(data.X, np.array([row[1:] for row in rows]))


@settings(max_examples=150)
@given(
    st.lists(st.lists(texts, max_size=4), min_size=1, max_size=30), st.sampled_from(["\n", "\r\n"])
)
def test_ragged_rows_keep_their_cells_and_their_lines(rows, end):
    text = io.StringIO()
    csv.writer(text, lineterminator=end).writerows([["a", "b", "c"], *rows])
    starts = 2 + np.cumsum([0, *(1 + "".join(row).count("\n") for row in rows)])
    lines = {line: row for line, row in zip(starts.tolist(), rows, strict=False) if row}
    if long := [line for line, row in lines.items() if len(row) > 3]:
        with pytest.raises(ValueError, match=f"line {long[0]} has 4 cells"):
            cells.parse_cells(text.getvalue(), 2, 3, Dialect(","))
        return
    table, places = cells.parse_cells(text.getvalue(), 2, 3, Dialect(","))
    found = zip(places, table.to_pylist(), strict=True)
    assert {line: list(row.values()) for line, row in found} == {
        line: [*row, "", ""][:3] for line, row in lines.items()
    }


def test_blocks_and_pieces_change_no_number_and_no_place(read, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_BYTES", (999, 999))
    monkeypatch.setattr(numbers, "_PIECE_CELLS", 100)
    values = np.random.default_rng(0).normal(size=(700, 3)) * [1e-300, 1, 1e300]
    text = "a;b;c\n\n" + "\n".join(";".join(map(repr, row)) for row in values.tolist())
    assert_array_equal(read(text.replace(".", ",")).X, values)
    with pytest.raises(ValueError, match="line 503, column 'b': 'oops'"):
        read(text.replace(repr(values[500, 1].item()), "oops"))


@pytest.mark.parametrize(
    ("cell", "value"),
    [("+2", 2), ("2.", 2), (".5", 0.5), ("1e+2", 100), ("1e-999", 0), ("(2.5)", -2.5), ("\t2", 2)],
)
def test_spellings_of_a_number(read, cell, value):
    assert read(f"x,y\n1.5,1\n{cell},1\n1e999,1\n").X[:, 0].tolist() == [1.5, value]
