import inspect
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from densepeak import DPC, DensityPeaks
from densepeak.cli.methods import CUTS, METHODS, OPTIONS, accepted, estimator_class

STATIONS = "cluster stations.csv"
BY_DPC = f"{STATIONS} --method dpc"


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_the_labels_of_the_library(run, X, method):
    result = run(f"{STATIONS} --method {method} --details")
    assert result.labels() == estimator_class(method)().fit_predict(X).tolist()
    assert result.table().shape[1] > 5


@pytest.mark.parametrize("method", METHODS)
def test_every_option_has_a_flag(method):
    assert accepted(method) - {"self", "verbose"} <= {*OPTIONS, *CUTS}
    assert "verbose" in inspect.signature(estimator_class(method)).parameters


def test_rows_come_back_as_they_were_and_the_summary_names_the_columns(run):
    result = run(STATIONS)
    lines = [line.rpartition(",")[0] for line in result.stdout.splitlines()]
    assert lines == Path("stations.csv").read_text().splitlines()
    assert re.search(r"Columns +x, y\nLeft out +id \(identifier\); region", result.stderr)
    assert re.search("Clusters +4 ", result.stderr)


def test_standard_input_and_a_file_for_output(run):
    piped = run("cluster - -q", stdin=Path("stations.csv").read_text())
    assert not piped.stderr
    assert not run(f"{STATIONS} -o out.csv").stdout
    assert Path("out.csv").read_text() == piped.stdout


def test_options_reach_the_estimator(run, X):
    table = run(f"{BY_DPC} -k 6 --kernel cutoff --cutoff 0.4 --halo -j 1 --details").table()
    model = DPC(6, kernel="cutoff", cutoff=0.4, halo=True).fit(X)
    for column, values in {
        "cluster": model.labels_,
        "delta": model.delta_,
        "halo": model.halo_,
    }.items():
        assert table[column].map(float).tolist() == values.tolist()


def test_json_has_the_scores(run):
    found = json.loads(run(f"{STATIONS} --truth region --json -o out.csv").stdout)
    written = pd.read_csv("out.csv")
    assert found["adjusted_rand"] == pytest.approx(
        adjusted_rand_score(written.region, written.cluster)
    )
    assert min(found["accuracy"], found["nmi"]) > 0.9
    assert sum(found["sizes"]) + found["noise"] == found["rows"] == 600
    assert found["left_out"] == {"id": "identifier", "region": "truth"}


def test_a_weight_is_that_many_copies(run, X):
    weights = np.arange(len(X)) % 3 + 1
    frame = pd.DataFrame(X, columns=["x", "y"])
    frame.assign(n=weights).to_csv("weighted.csv", index=False)
    frame.loc[frame.index.repeat(weights)].to_csv("copies.csv", index=False)
    weighted = run("cluster weighted.csv -m dpc -k 9 --weight n --scale standard").labels()
    copied = run("cluster copies.csv -m dpc -k 9 --scale standard").labels()
    assert np.repeat(weighted, weights).tolist() == copied


@pytest.mark.parametrize("scale", ["", "--scale minmax", "--scale standard"])
def test_a_constant_column_changes_nothing(run, scale):
    labels = run(f"cluster - -m dpc -k 2 {scale}", stdin="0,7\n1,7\n10,7\n11,7\n").labels()
    assert labels[0] == labels[1] != labels[2] == labels[3]


def test_lopsided_units_are_pointed_out(run, X):
    pd.DataFrame(X * [1000, 1], columns=["x", "y"]).to_csv("units.csv", index=False)
    assert "column 'x' dominates" in run("cluster units.csv").stderr
    assert "dominates" not in run("cluster units.csv --scale minmax").stderr


GAPPED = "x,y\nNaN,0\n0,0\n1,0\n2,0\n,0\n10,0\n11,0\n13,0\n"
BY_HAND = "cluster - -m dpc --kernel cutoff --cutoff 1.5"


def test_row_numbers_count_the_rows_that_were_skipped(run, refused):
    result = run(f"{BY_HAND} --centers 2,6 --details", stdin=GAPPED)
    assert result.table()["cluster"].tolist() == ["", "0", "0", "0", "", "0", "1", "1"]
    assert result.table()["parent"].tolist() == ["", "2", "-1", "2", "", "3", "5", "6"]
    assert (
        "2 rows have a missing or infinite value in x, and so no cluster: line 2, 6"
        in result.stderr
    )
    found = json.loads(run(f"{BY_HAND} --centers 2,6 --json", stdin=GAPPED).stdout)
    assert (found["centers"], found["rows_skipped"]) == ([2, 6], 2)
    Path("gapped.csv").write_text(GAPPED)
    assert "(line 6) is not clustered" in refused("cluster gapped.csv --centers 4")


def test_thresholds_recut(run, X):
    expected = DPC().fit(X).recut(min_density=2, min_delta=0.5).labels_
    assert run(f"{BY_DPC} --min-density 2 --min-delta 0.5").labels() == expected.tolist()


def test_a_warning_is_one_line_in_terms_of_flags(run):
    assert (
        "Warning: --n-clusters 3, but there are only 2"
        in run("cluster - -m dpc -k 3", "1\n5\n").stderr
    )


def test_a_library_error_about_a_row_names_its_line(refused):
    Path("zero.csv").write_text("x,y\n,1\n1,2\n0,0\n")
    assert "line 4" in refused("cluster zero.csv --metric cosine")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster", "Missing argument"),
        ("cluster absent.csv", "absent.csv: No such file"),
        (f"{STATIONS} --metod dpc", "No such option"),
        (f"{STATIONS} --method other", "'other' is not one of"),
        (f"{STATIONS} -k 0", "--n-clusters must be"),
        (f"{BY_DPC} --cutoff nan", "--cutoff must be"),
        (
            f"{BY_DPC} --screen-ratio 0.5",
            "--screen-ratio does not apply to --method dpc; it is for sdpc",
        ),
        (f"{BY_DPC} --min-prominence 1", "--min-prominence does not apply"),
        (f"{STATIONS} -m sdpc --metric cosine", "--metric does not apply"),
        (f"{STATIONS} -k 2 --centers 1", "different ways"),
        (f"{STATIONS} --centers 600", "from 0 to 599"),
        (f"{STATIONS} --centers a", "not whole numbers"),
        (f"{STATIONS} --columns z", "there is no column 'z'"),
        (f"{STATIONS} --columns x,region", "line 2, column 'region'"),
        (f"{STATIONS} --weight x", "--weight must be whole numbers"),
        (f"{STATIONS} --metric haversine --scale minmax", "--scale does not apply"),
        (f"{STATIONS} --metric jaccard --scale standard", "--scale does not apply to jaccard"),
        (f"{STATIONS} --metric-param p", "such as p=3"),
        (f"{STATIONS} --encoding klingon", "not a known text encoding"),
        (f"{STATIONS} --separator ab", "one ASCII character"),
        (f"{STATIONS} --sheet a", "only to workbooks"),
        (f"{STATIONS} -o ./stations.csv", "would overwrite an input"),
        (f"{STATIONS} -o a.csv --save-model a.csv", "would overwrite the file of --output"),
        (f"{STATIONS} -o absent/out.csv", "there is no folder absent"),
        (f"{STATIONS} -o out.json", "cannot write .json"),
        ("compare stations.csv -m dpc --cell-scale 2", "--cell-scale applies to none of dpc"),
    ],
)
def test_a_mistake_is_one_line(refused, line, message):
    assert message in refused(line)


def test_a_failure_in_one_output_leaves_none_of_them(refused):
    Path("long.csv").write_text("x,note\n1,a\n2," + "b" * 40_000)
    assert "32,767 characters" in refused("cluster long.csv -o out.xlsx --save-model model.dpk")


def test_compare_agrees_with_cluster(run):
    results = json.loads(run("compare stations.csv --truth region -k 4 --json").stdout)["methods"]
    assert [result["method"] for result in results] == list(METHODS)
    alone = json.loads(run(f"{BY_DPC} --truth region -k 4 --json").stdout)
    (beside,) = (result for result in results if result["method"] == "dpc")
    assert (beside["sizes"], beside["nmi"]) == (alone["sizes"], alone["nmi"])


def test_compare_says_why_a_method_did_not_run(run):
    lines = run("compare stations.csv --metric cosine -m dpc -m sdpc").stdout.splitlines()
    assert lines[0].split() == ["method", "clusters", "noise", "seconds"]
    assert lines[2].split(maxsplit=1) == ["sdpc", "not run: it has no --metric"]


def test_starting_centres_are_in_the_units_of_the_data(run):
    Path("starts.csv").write_text("y,x\n7.5,2\n2,2\n8.5,7.5\n2.5,8\n")
    table = run(f"{STATIONS} -m ndk-means --init starts.csv --no-refine --scale minmax").table()
    regions = table.groupby("cluster")["region"].agg(lambda names: names.mode()[0])
    assert sorted(regions) == ["coast", "harbour", "ridge", "valley"]


def test_the_report_is_given_a_command_that_makes_the_same_fit(run, monkeypatch):
    given = {}
    monkeypatch.setattr(
        "densepeak.report.render_report", lambda *_, **rest: given.update(rest) or ""
    )
    Path("-odd name.csv").write_text(Path("stations.csv").read_text().replace("x,y", "-x,$y"))
    first = run(
        "cluster -m dpc -k 6 -c -x -c $y --scale minmax --no-halo --cutoff 0.031 --header "
        "--skip-lines 3,4 --report page.html -- '-odd name.csv'"
    )
    assert not {"--report", "--n-clusters"} & set(given["command"])
    assert run([*given["command"][1:], "-k", "6"]).stdout == first.stdout


@pytest.mark.parametrize("method", METHODS)
def test_each_method_has_a_report(run, method):
    run(f"{STATIONS} -m {method} --report page.html")
    assert "stations.csv" in Path("page.html").read_text("utf-8")


def test_a_list_and_a_matrix_of_distances_give_the_labels_of_the_library(run, X):
    distances = cdist(X[:80], X[:80])
    expected = DPC(4, metric="precomputed").fit_predict(distances).tolist()
    pairs = combinations(range(80), 2)
    listed = run(
        "cluster - -m dpc -k 4", "".join(f"{i + 1} {j + 1} {distances[i, j]}\n" for i, j in pairs)
    )
    assert listed.labels() == expected
    assert listed.table()["point"].tolist() == [str(point) for point in range(1, 81)]
    pd.DataFrame(distances).to_csv("matrix.csv")
    fitted = run(
        "cluster matrix.csv -m dpc -k 4 --metric precomputed --save-model m --report r.html"
    )
    assert fitted.labels() == run("predict m matrix.csv").labels() == expected


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (
            "--metric minkowski --metric-param p=3",
            {"metric": "minkowski", "metric_params": {"p": 3}},
        ),
        ("--box-size 6", {"box_size": 6}),
        ("--box-size 6,7", {"box_size": [6, 7]}),
    ],
)
def test_geometry_flags(run, X, flags, options):
    assert run(f"{BY_DPC} -k 9 {flags}").labels() == DPC(9, **options).fit_predict(X).tolist()


def test_a_prominence_recuts_the_default_method(run, X):
    expected = DensityPeaks(noise=False).fit(X).recut(min_prominence=0.05).labels_
    assert run(f"{STATIONS} --no-noise --min-prominence 0.05").labels() == expected.tolist()


def test_a_fit_too_large_for_memory_is_refused_unless_its_rows_are_copies(
    run, refused, monkeypatch
):
    for module in ("files.memory", "cli.fitting"):
        monkeypatch.setattr(f"densepeak.{module}.memory_limit", lambda: 10**6)
    flags = "-m krdbscan --n-neighbors 500"
    assert "memory: krdbscan on 600 rows with 500 neighbours needs" in refused(
        f"{STATIONS} {flags}"
    )
    assert len(run(f"cluster - {flags}", "1,5\n7,2\n" * 300).labels()) == 600


def test_a_partial_list_of_distances_is_a_neighbour_graph(run):
    pairs = [(i, j) for group in (range(10), range(20, 30)) for i, j in combinations(group, 2)]
    text = "".join(f"{i} {j} {j - i}\n" for i, j in pairs)
    labels = run("cluster - -m dpc-knn --metric precomputed -k 2", text).labels()
    assert labels in ([0] * 10 + [1] * 10, [1] * 10 + [0] * 10)


@pytest.mark.parametrize("method", ["density-peaks", "krdbscan", "ndk-means"])
def test_the_output_with_details_clusters_as_the_input_did(run, method):
    run(f"cluster stations.csv -m {method} --details -o first.csv")
    table = run(f"cluster first.csv -m {method}").table()
    assert table["cluster"].tolist() == table["cluster_2"].tolist()


def test_points_of_a_distance_matrix_may_have_any_names(run, folder):
    text = ",id1,class,zip,d\n0,0,1,9,9\n1,1,0,9,9\n2,9,9,0,1\n3,9,9,1,0\n"
    (folder / "matrix.csv").write_text(text)
    assert run("cluster matrix.csv --metric precomputed -m dpc -k 2").labels() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--json -o -", "both write to standard output"), ("--skip-lines 0", "counts lines from 1")],
)
def test_flags_that_could_only_be_ignored(refused, flags, message):
    assert message in refused(f"cluster stations.csv {flags}")
