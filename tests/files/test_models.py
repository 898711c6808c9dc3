import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import densepeak
from densepeak import DPC
from densepeak.cli.methods import METHODS
from densepeak.files.schema import VERSION

FIXTURES = Path(__file__).parent / "saved"
TABLE = np.loadtxt(
    Path(__file__).parents[2] / "examples" / "stations.csv",
    delimiter=",",
    skiprows=1,
    usecols=(1, 2),
)
X, NEW = TABLE[:300], np.vstack([TABLE[300:], [[80, 80]]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.dpk"


def rewrite(path, **changes):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | changes)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def assert_same(loaded, model, new):
    assert type(loaded) is type(model)
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    assert loaded.__getstate__().keys() == model.__getstate__().keys()
    assert_array_equal(loaded.labels_, model.labels_)
    assert_array_equal(loaded.predict(new), model.predict(new))
    if hasattr(model, "recut"):
        assert_array_equal(loaded.recut(7).labels_, model.recut(7).labels_)


@pytest.mark.parametrize("name", METHODS.values())
def test_every_estimator_comes_back_whole(path, name):
    model = getattr(densepeak, name)().fit(X, sample_weight=np.arange(len(X)) % 3)
    densepeak.save(model, path)
    assert_same(densepeak.load(path), model, NEW)


@pytest.mark.parametrize(
    "model",
    [
        DPC(np.int64(3), halo=True, kernel="cutoff"),
        DPC(metric="haversine"),
        DPC(metric="minkowski", metric_params={"p": 3, "w": np.array([1.0, 2.0])}),
        DPC(box_size=[20, 30]),
        densepeak.SDPC(restore_cutoffs=np.inf, assign="center"),
    ],
    ids=repr,
)
def test_options_come_back(path, model):
    densepeak.save(model.fit(X), path)
    assert_same(densepeak.load(path), model, NEW)


def test_sparse_rows_and_given_distances_come_back(path):
    for model, rows, new in [
        (DPC(), sparse.csr_array(X), sparse.csr_array(NEW)),
        (DPC(metric="precomputed"), cdist(X, X), cdist(NEW, X)),
    ]:
        densepeak.save(model.fit(rows), path)
        assert_same(densepeak.load(path), model, new)


def test_a_callable_metric_is_refused(path):
    model = DPC(metric=lambda a, b: abs(a - b).sum()).fit(X[:20])
    with pytest.raises(ValueError, match=r"metric .* holds no code"):
        densepeak.save(model, path)


def test_a_recut_and_column_names_are_kept(path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = DPC().fit(frame).recut(9)
    densepeak.save(model, path)
    assert_same(densepeak.load(path), model, frame)


@pytest.mark.parametrize("with_mean", [True, False])
def test_a_scaler_is_kept(path, with_mean):
    model = make_pipeline(StandardScaler(with_mean=with_mean), DPC(9)).fit(X * [1, 50])
    densepeak.save(model, path)
    densepeak.save(densepeak.load(path), path)
    assert_array_equal(densepeak.load(path).predict(NEW * [1, 50]), model.predict(NEW * [1, 50]))


def test_a_new_process_predicts_the_same(path):
    model = DPC().fit(X)
    densepeak.save(model, path)
    code = (
        f"import densepeak; print(densepeak.load({str(path)!r}).predict({NEW.tolist()}).tolist())"
    )
    printed = subprocess.run(
        [sys.executable], input=code, capture_output=True, text=True, check=True
    )
    assert json.loads(printed.stdout) == model.predict(NEW).tolist()


def test_size_is_linear_in_the_rows(path):
    densepeak.save(DPC().fit(np.random.default_rng(0).normal(size=(5000, 2))), path)
    assert path.stat().st_size < 120 * 5000


def test_only_fitted_densepeak_estimators_are_saved(path):
    with pytest.raises(NotFittedError):
        densepeak.save(DPC(), path)
    with pytest.raises(TypeError, match="not a KMeans"):
        densepeak.save(KMeans(), path)
    assert not list(path.parent.iterdir())


def test_damage_anywhere_is_noticed_or_harmless(path):
    model = DPC().fit(X[:20])
    densepeak.save(model, path)
    content = path.read_bytes()
    messages = []
    for place in range(0, len(content), 41):
        flipped = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            path.write_bytes(damaged)
            try:
                loaded = densepeak.load(path)
            except ValueError as error:
                messages.append(str(error))
            else:
                assert_array_equal(loaded.delta_, model.delta_)
    assert messages
    assert all("or is damaged" in message for message in messages)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": VERSION + 1}, "newer than densepeak .* upgrade"),
        ({"format": "other"}, "not a densepeak model"),
        ({"estimator": "read_table"}, "checksum"),
        ({"state": {}}, "checksum"),
    ],
)
def test_an_edited_or_newer_file_is_refused(path, changes, message):
    densepeak.save(DPC().fit(X), path)
    rewrite(path, **changes)
    with pytest.raises(ValueError, match=message):
        densepeak.load(path)


ANSWERS = {
    file: answers
    for path in sorted(FIXTURES.glob("answers-*.json"))
    for file, answers in json.loads(path.read_text()).items()
}


@pytest.mark.parametrize("file", ANSWERS)
def test_a_file_of_any_version_gives_its_answers(file):
    model = densepeak.load(FIXTURES / file)
    estimator = model[-1] if hasattr(model, "steps") else model
    new = pd.DataFrame(TABLE[100:130], columns=["x", "y"])
    found = {"labels": estimator.labels_, "predict": model.predict(new)}
    if hasattr(estimator, "recut"):
        found["recut"] = estimator.recut(2).labels_
    assert {key: " ".join(map(str, labels)) for key, labels in found.items()} == ANSWERS[file]
    # What a fit sets today must come from an old file too, by conversion if need be.
    fresh = type(estimator)().fit(X)
    assert fresh.__getstate__().keys() <= estimator.__getstate__().keys()


def test_every_estimator_has_a_kept_file():
    assert {f"{method}-{VERSION}.dpk" for method in METHODS} <= ANSWERS.keys()
