import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import riskbound as rb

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
