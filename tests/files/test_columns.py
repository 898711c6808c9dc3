import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from densepeak.files.columns import Choice, choose_columns
from densepeak.files.scaling import fit_scaling


def lines(rows, header=None):
    return "\n".join(([header] if header else []) + [",".join(map(str, row)) for row in rows])


@pytest.mark.parametrize(
    "name",
    [
        "id",
        "ID",
        "customer_id",
        "customerID",
        "Unnamed: 0",
        "customerid",
        "Postal Code",
        "Class",
        "true label",
        "cluster_2",
        "order date",
    ],
)
def test_ids_and_labels_are_left_out_by_name(name):
    columns = choose_columns({name: None, "x": None}, Choice())
    assert (columns.used, list(columns.left_out)) == (["x"], [name])


@pytest.mark.parametrize("name", ["y", "acid", "humid", "refractive index", "class size", "width"])
def test_measurements_with_similar_names_are_used(name):
    assert choose_columns({name: None, "x": None}, Choice()).used == [name, "x"]


def test_every_column_is_used_or_has_a_reason(read):
    rows = [(i, i + 1, f"0{i}1", "a", "", 1.5 if i == 3 else "", i * i, 7) for i in range(12)]
    columns = read(lines(rows, ",n,postal,kind,blank,rare,x,constant")).columns
    assert columns.used == ["x", "constant"]
    assert columns.left_out == {
        "column1": "unnamed index",
        "n": "row numbers",
        "postal": "codes with leading zeros",
        "kind": "not numbers",
        "blank": "empty",
        "rare": "mostly empty",
    }


SCATTERED = [7, 3, 12, 9, 30, 4, 18, 25, 2, 41, 15, 6]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("order_no", SCATTERED, "identifier"),
        ("InvoiceNo", ["C536379", *[536365] * 11], "identifier"),
        ("index", [1, 1, 2] * 4, "identifier"),
        ("Store Code", [5, 9] * 6, "identifier"),
        ("tweet", [10**18 + n for n in SCATTERED], "long codes"),
        ("day", [20240100 + n % 28 + 1 for n in SCATTERED], "date"),
        ("created_at", [45000.5 + n for n in SCATTERED], "date"),
        ("DOB", [25000 + 99 * n for n in SCATTERED], "date"),
        ("obs", range(45000, 45084, 7), "date"),
        ("obs", 44927 + np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30]), "date"),
        ("obs", 44957 + np.cumsum([0, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]), "date"),
        ("obs", [day for day in range(45000, 45020) if day % 7 > 1][:12], "date"),
        ("hash", [(-1) ** n * (10**18 + n) for n in SCATTERED], "long codes"),
        ("reply", [0, *(10**18 + n for n in SCATTERED[1:])], "long codes"),
        ("finish time", [9000 + 99 * n for n in SCATTERED], None),
        ("steps per day", [9000 + 99 * n for n in SCATTERED], None),
        ("start", [9000 + 99 * n for n in SCATTERED], None),
        ("revenue per month", [45000 + 99 * n for n in SCATTERED], None),
        ("price tag", [45000 + 99 * n for n in SCATTERED], None),
        ("easting", range(40000, 40360, 30), None),
        ("position", range(40000, 40024, 2), None),
        ("position", 40000 + np.cumsum([1, 2, 1] * 4), None),
        ("salary", [45000 + 100 * n for n in SCATTERED], None),
        ("salary", range(40000, 52000, 1000), None),
        ("time", [1000 * n for n in SCATTERED], None),
        ("visit", range(1001, 1013), "row numbers"),
        ("X", range(1, 13), "row numbers"),
        ("was", [5, 0, 11, 3, 8, 1, 10, 2, 7, 4, 9, 6], "row numbers"),
        ("member", ["yes", "no"] * 6, "yes or no"),
        ("NO2", SCATTERED, None),
        ("NO", [3, 5, 8] * 4, None),
        ("index", [1.5, 2] * 6, None),
        ("ID (mm)", [1.5, 2] * 6, None),
        ("Mach number", [0.8, 1.2] * 6, None),
        ("age", range(18, 30), None),
        ("year", range(1990, 2002), None),
    ],
)
def test_values_settle_what_a_name_leaves_open(read, name, values, reason):
    rows = [(value, n + 0.5, n * n) for value, n in zip(values, SCATTERED, strict=True)]
    assert read(lines(rows, f"{name},a,b")).columns.left_out == ({name: reason} if reason else {})


def test_class_numbers_without_a_header_are_left_out(read):
    rows = [(i * 0.37, i * i * 0.11, i % 3) for i in range(30)]
    assert read(lines(rows)).columns.left_out == {"column3": "looks like class numbers"}
    assert read(lines(rows, "a,b,rooms")).columns.left_out == {}


@pytest.mark.parametrize("shape", [(20, 20), (6, 6, 6), (30,)])
def test_a_lattice_without_a_header_keeps_its_columns(read, shape):
    assert read(lines(np.ndindex(shape)), header=False).X.shape[1] == len(shape)


def test_columns_by_name_case_or_position(read):
    text = 'id,Größe,"a,b",y\n1,2,3,4\n5,6,7,8\n'
    assert read(text, choice=Choice(["y, größe", "a,b", "1"])).X[0].tolist() == [4, 2, 3, 1]
    assert read(text, choice=Choice(exclude=["y"], weight="3")).columns.used == ["Größe"]
    with pytest.raises(ValueError, match="no column 'z'; the columns are id, Größe"):
        read(text, choice=Choice(["z"]))
    with pytest.raises(ValueError, match="'y' is in --columns, and also truth"):
        read(text, choice=Choice(["y"], truth="y"))


def test_a_stray_word_in_an_unused_column_is_no_error(read):
    text = "id,x,y\n1,2,3\nNA,4,oops\nA7,6,7\n"
    assert read(text, choice=Choice(exclude=["y"])).X.tolist() == [[2], [4], [6]]


def test_repeated_names_are_told_apart(read):
    table = read("x,x, x \n1,2,4\n").table
    assert table.names == ["x", "x_2", "x_3"]


def test_haversine_finds_latitude_and_longitude(read):
    data = read("lon,population,Latitude\n170,5,10\n", metric="haversine")
    assert data.X.tolist() == [[10, 170]]


def test_a_negative_weight_is_named(read):
    with pytest.raises(ValueError, match="line 3, column 'w'"):
        read("x,w\n1,1\n2,-1\n", choice=Choice(weight="w"))


def test_unknown_classes_are_marked(read):
    data = read("x,t\n1,a\n2,\n3, a\n4,NA\n5,None\n", choice=Choice(truth="t"))
    assert (data.truth() >= 0).tolist() == [True, False, True, False, True]
    assert data.truth()[0] == data.truth()[2]


@pytest.mark.parametrize("kind", ["minmax", "standard"])
def test_scaling_ignores_order_and_treats_weights_as_copies(kind):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(3, 9, 500), np.full(500, 0.1)])
    weights = random.integers(0, 4, 500)
    copies = random.permutation(np.repeat(X, weights, axis=0))
    scaling = fit_scaling(copies, kind, None, "ab")
    assert_array_equal(scaling, fit_scaling(X, kind, weights.astype(float), "ab"))
    scaled = scaling.apply(copies)
    found = (scaled.min(0), scaled.max(0)) if kind == "minmax" else (scaled.mean(0), scaled.std(0))
    assert_allclose(found, [[0, 0], [1, 0]], atol=1e-12)


@pytest.mark.parametrize("kind", ["minmax", "standard"])
def test_scaling_near_the_largest_float(kind):
    X = np.array([[0, 0.0], [1, 1], [3, 3]])
    scaling = fit_scaling(X * [1, 5.9e307], kind, None, "ab")
    assert_allclose(*scaling.apply(X * [1, 5.9e307]).T)
    with pytest.raises(ValueError, match=r"column 'b' runs from -1.5e\+308 to 1.5e\+308"):
        fit_scaling((X - 1.5) * [1, 1e308], kind, None, "ab")
