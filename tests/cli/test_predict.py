from pathlib import Path

import pandas as pd
import pytest

import densepeak


@pytest.fixture
def labels(run):
    return run("cluster stations.csv -k 7 --scale standard --save-model model.dpk").labels()


def test_columns_are_found_by_name_and_scaled_as_in_the_fit(run, labels):
    frame = pd.read_csv("stations.csv", dtype=str)
    frame[["y", "id", "x"]].assign(extra=5).rename(columns={"x": "X"})[:50].to_csv("new.csv")
    assert run("predict model.dpk new.csv").labels() == labels[:50]


def test_the_library_reads_a_model_of_the_command_line(labels):
    frame = densepeak.read_table("stations.csv")
    model = densepeak.load("model.dpk")
    assert model.predict(frame[["x", "y"]]).tolist() == labels
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["y", "x"]])


def test_the_command_line_reads_a_model_of_the_library(run, X):
    model = densepeak.DPC().fit(X)
    densepeak.save(model, "plain.dpk")
    assert run("predict plain.dpk stations.csv").labels() == model.labels_.tolist()


def test_other_names_need_columns(run, refused, labels):
    Path("new.csv").write_text(Path("stations.csv").read_text().replace("x,y", "a,b"))
    assert "needs the column x, y" in refused("predict model.dpk new.csv")
    assert "needs 2 columns" in refused("predict model.dpk new.csv --columns a")
    assert run("predict model.dpk new.csv --columns a,b").labels() == labels


def test_a_file_without_a_header_or_with_gaps(run, labels, X):
    table = run("predict model.dpk -", stdin=f"{X[0, 0]},{X[0, 1]}\nNA,1\n").table()
    assert table["cluster"].tolist() == [str(labels[0]), ""]


def test_swapped_arguments(refused, labels):
    assert "stations.csv is not a densepeak model" in refused("predict stations.csv model.dpk")
