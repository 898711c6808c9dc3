"""Writes a model of each estimator in the current format, with the answers it must keep giving.

Run it once for each new version of the format. The files of released versions never change.
"""

import json
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import densepeak
from densepeak.cli.methods import METHODS
from densepeak.files.schema import VERSION

HERE = Path(__file__).parent
table = densepeak.read_table(HERE.parents[2] / "examples" / "stations.csv")[["x", "y"]]
train, new = table[:100], table[100:130]
answers = {}
for method, name in METHODS.items():
    estimator = getattr(densepeak, name)()
    model = make_pipeline(StandardScaler(), estimator) if method == "dpc" else estimator
    model.fit(train)
    file = f"{method}-{VERSION}.dpk"
    densepeak.save(model, HERE / file)
    found = {"labels": estimator.labels_, "predict": model.predict(new)}
    if hasattr(estimator, "recut"):
        found["recut"] = estimator.recut(2).labels_
    answers[file] = {key: " ".join(np.char.mod("%d", labels)) for key, labels in found.items()}
(HERE / f"answers-{VERSION}.json").write_text(json.dumps(answers, indent=1) + "\n")
