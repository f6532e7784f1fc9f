import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import riskbound as rb

pytestmark = pytest.mark.slow

CLASSES = ["cat", "dog", "bird"]


@pytest.mark.parametrize("order", [CLASSES, CLASSES[::-1]])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_dask_frame_gives_what_pandas_gives(order, grouped):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.dirichlet([1, 1, 1], 400), columns=CLASSES).assign(
        label=rng.choice(CLASSES, 400), site=rng.choice(["a", "b"], 400), row=range(400)
    )
    # The filter leaves the first partition empty, and the lengths of all unknown.
    lazy = dd.from_pandas(frame, npartitions=4).query("row >= 130")

    def results(data):
        groups = data.site if grouped else None
        certificate = rb.calibrate(
            data[CLASSES], data.label, loss="miscoverage", max_risk=0.3, groups=groups
        )
        risk = certificate.evaluate(data[order], data.label, groups).risk
        sets = np.asarray(certificate.predict(data[order], groups))
        return certificate.n, round(risk, 12), sets.tolist()

    assert results(lazy) == results(frame[130:])


def test_partitions_are_joined_by_the_names_of_their_columns(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.dirichlet([0.3] * 3, 400), columns=CLASSES).round(6)
    labels = frame.idxmax(axis=1)
    settings = {"loss": "miscoverage", "max_risk": 0.2}
    frame[:200].to_csv(tmp_path / "0.csv", index=False)
    frame[200:][CLASSES[::-1]].to_csv(tmp_path / "1.csv", index=False)
    lazy = dd.read_csv(tmp_path / "*.csv")
    certificate = rb.calibrate(frame, labels, **settings)
    assert rb.calibrate(lazy, labels, **settings).lam == certificate.lam
    np.testing.assert_array_equal(certificate.predict(lazy), certificate.predict(frame))

    for odd, words in (frame.drop(columns="dog"), "no column 'dog'"), (frame.assign(eel=0), "eel"):
        lazy = dd.from_map(lambda part: part, [frame, odd], meta=frame[:0], enforce_metadata=False)
        with pytest.raises(rb.InputError, match=f"partition 1 of outputs has .*{words}"):
            rb.calibrate(lazy, np.tile(labels, 2), **settings)
