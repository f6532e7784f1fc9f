"""The exported SQL, run by DuckDB and SQLite, against `predict`."""

import contextlib
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import riskbound as rb

PETS = ["cat", "dog", "bird"]
DUCKDB = duckdb.connect(config={"threads": 1})


def in_duckdb(expressions, columns):
    table = pa.table({name: pa.array(values) for name, values in columns.items()})
    DUCKDB.register("logs", table)
    return DUCKDB.execute(f"SELECT {expressions} FROM logs").fetchall()


def in_sqlite(expressions, columns):
    names = ", ".join('"' + name.replace('"', '""') + '"' for name in columns)
    rows = zip(*(pa.array(values).to_pylist() for values in columns.values()), strict=True)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE logs ({names})")
        database.executemany(f"INSERT INTO logs VALUES ({', '.join('?' * len(columns))})", rows)
        return database.execute(f"SELECT {expressions} FROM logs").fetchall()


@pytest.fixture(params=[in_duckdb, in_sqlite])
def run(request):
    """The results as floats, with NaN for NULL."""
    return lambda sql, columns: np.array(request.param(sql, columns), float).squeeze()


def around(values, dtype):
    """Each value in this type, with two neighbours on either side."""
    found = [np.ravel(values).astype(dtype)]
    for end in np.array([-np.inf, np.inf], dtype):
        near = np.nextafter(found[0], end)
        found += [near, np.nextafter(near, end)]
    return np.concatenate(found)


def binary(seed=0, dtype="float64", scale=1.0, digits=15, loss="fnr", **arguments):
    rng = np.random.default_rng(seed)
    chances = rng.random(400).round(digits)
    scores = pd.Series((chances * scale).astype(dtype), name="p")
    return scores, rb.calibrate(
        scores, rng.random(400) < chances, loss=loss, max_risk=0.3, **arguments
    )


def pets(family="threshold", loss="miscoverage", dtype="float64", **arguments):
    rng = np.random.default_rng(1)
    labels = rng.integers(3, size=600)
    scores = (rng.random((600, 3)) + 0.5 * np.eye(3)[labels]).round(1).astype(dtype)
    return scores, rb.calibrate(
        scores, labels, classes=PETS, family=family, loss=loss, max_risk=0.2, **arguments
    )


def with_lam(cert, lam, **changes):
    document = cert.to_dict()
    document["results"][0]["lam"] = lam
    return rb.Certificate.from_dict(document | changes)


@pytest.mark.parametrize("served", ["float32", "float64"])
@pytest.mark.parametrize("calibrated", ["float16", "float32", "float64"])
@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_a_threshold_at_its_boundary(run, loss, calibrated, served):
    for seed, scale in enumerate([1, 1, 1, 1e-3, 37, 3e4]):
        scores, cert = binary(seed, calibrated, scale, loss=loss)
        kinds = "float16", "float32", "float64"
        near = [np.sort(around(-cert.lam, kind)).astype(float) for kind in kinds]
        halfway = [(each[1:] + each[:-1]) / 2 for each in near[:2]]
        probes = [around(np.concatenate([*near, *halfway]), served), [-np.inf, np.inf]]
        values = np.concatenate([np.random.default_rng(0).random(300) * scale, scores, *probes])
        values = values.astype(served)
        expected = cert.predict(values)
        if calibrated == served == "float64":
            # SQL sees one row at a time, and such a row could be a widened float32.
            is_float32 = values == values.astype("float32")
            expected[is_float32] = cert.predict(values[is_float32].astype("float32"))
        assert np.array_equal(run(cert.to_sql(), {"p": values}), expected)


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 1e22, 1e60])
def test_thresholds_with_exponents(run, scale):
    _, cert = binary(scale=scale)
    values = around(-cert.lam, "float64")
    assert run(cert.to_sql(), {"p": values}).tolist() == [1, 0, 0, 1, 1]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("lam", ["inf", "-inf", 0.0, -5e-324, -0.5])
def test_extreme_thresholds(run, lam, dtype):
    scores, cert = binary(dtype=dtype, loss="fpr" if lam == -5e-324 else "fnr")
    largest = np.finfo(dtype).max
    values = np.array([*scores, -np.inf, -largest, -0.0, 0, 1e-45, 0.5, largest, np.inf], dtype)
    cert = with_lam(cert, lam)
    assert np.array_equal(run(cert.to_sql(), {"p": values}), cert.predict(values))


def test_minus_infinity_is_a_score_in_format_1(run):
    _, cert = binary()
    cert = with_lam(cert, "inf", layout=cert.to_dict()["layout"] | {"is_from_format_1": True})
    assert cert.predict(-np.inf)
    np.testing.assert_equal(run(cert.to_sql(), {"p": [-np.inf, None]}), [1, np.nan])


def test_a_tie_just_below_the_threshold_of_an_error_rate_stays_out(run):
    cert = with_lam(binary(loss="selective-error")[1], -np.nextafter(0.5, 1))
    values = np.array([0.5, 0.6])
    assert run(cert.to_sql(), {"p": values}).tolist() == cert.predict(values).tolist() == [0, 1]


def test_whole_scores(run):
    scores, cert = binary(dtype="uint8", scale=255)
    assert np.array_equal(run(cert.to_sql(), {"p": scores}), cert.predict(scores))


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_a_missing_score_is_neither_in_nor_out(run, loss):
    for seed in range(4):
        sql = binary(seed, loss=loss)[1].to_sql()
        found = run(f"{sql}, NOT {sql}", {"p": [None, np.nan, 0.999]})
        np.testing.assert_equal(found, [[np.nan, np.nan], [np.nan, np.nan], [1, 0]])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"groups": "class"},
        {"family": rb.families.Threshold(nonempty=True)},
        {"family": rb.families.Threshold(nonempty=True), "groups": "class"},
        {"family": "best-class", "loss": "selective-error"},
    ],
)
def test_classes(run, arguments, dtype):
    scores, cert = pets(dtype=dtype, **arguments)
    scores[-3:] = [[-np.inf] * 3, [-np.inf, 0.1, 0.1], [0.1, 0.2, 0.1]]
    columns, sets = dict(zip(PETS, scores.T, strict=True)), cert.predict(scores)
    assert np.array_equal(run(cert.to_sql(), columns), sets)
    assert np.array_equal(run(cert.to_sql(class_name="dog"), columns), sets[:, 1])
    assert np.array_equal(run(cert.to_sql(score_columns=PETS[::-1]), columns), sets)
    assert np.isnan(
        run(cert.to_sql(class_name="cat"), columns | {"cat": scores[:, 0] * np.nan})
    ).all()


@pytest.mark.parametrize("family", ["best-class", rb.families.Threshold(nonempty=True)])
def test_rivals_that_are_stored_as_text_are_compared_as_numbers(run, family):
    _, cert = pets(family, "selective-error" if family == "best-class" else "miscoverage")
    scores = np.array([[1.4, 9e-05, 0.2], [9.0, 10.0, 0.1], [1e-05, 0.01, 2e-07]])
    columns = {
        pet: list(map(repr, each)) for pet, each in zip(PETS, scores.T.tolist(), strict=True)
    }
    assert np.array_equal(run(cert.to_sql(), columns), cert.predict(scores))


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
def test_the_float32_exception_holds_for_scores_that_are_stored_as_text(loss):
    for seed in range(4):
        _, cert = binary(seed, loss=loss)
        values = around(-cert.lam, "float32")
        found = in_sqlite(cert.to_sql(), {"p": list(map(repr, values.tolist()))})
        assert np.array_equal(np.ravel(found), cert.predict(values))


def test_names_that_differ_only_in_case_are_refused():
    scores = pd.DataFrame(pets()[0], columns=["a", "A", "b"])
    cert = rb.calibrate(scores, scores.idxmax(axis=1), loss="miscoverage", max_risk=0.2)
    with pytest.raises(rb.InputError, match="'a' and 'A' apart"):
        cert.to_sql(class_name="A")
    with pytest.raises(rb.InputError, match="'a_in_set' and 'A_in_set' apart"):
        cert.to_sql(score_columns=["x", "y", "z"])
    assert '"y"' in cert.to_sql(class_name="A", score_columns=["x", "y", "z"])
    with pytest.raises(rb.InputError, match="'p' and 'P' apart"):
        binary(groups=[0, 1] * 200)[1].to_sql(group_column="P")
    with pytest.raises(rb.InputError, match="'point' and 'Point' apart"):
        regression(["point"])[1].to_sql(label_columns="Point")


def test_the_best_class_is_unknown_if_a_rival_is(run):
    _, cert = pets("best-class", "selective-error")
    columns = {"cat": [1.4, 1.4], "dog": [None, np.nan], "bird": [0.1, 0.1]}
    assert np.isnan(run(cert.to_sql(), columns)).all()


def test_the_background_is_in_no_set(run):
    scores, cert = pets(groups="class", background="cat")
    assert np.array_equal(
        run(cert.to_sql(), dict(zip(PETS, scores.T, strict=True))), cert.predict(scores)
    )


AWKWARD = ["o'brien", 'say "hi"', "a\nb", "-- c", "back\\", "x'); DROP TABLE logs; /*", "é?", ""]


@pytest.mark.parametrize("loss", ["fnr", "fpr"])
@pytest.mark.parametrize(
    ("names", "unseen"),
    [
        (AWKWARD, "O'Brien"),
        ([-1, 2, 2**60 + 1], 2**60),
        ([0.1, -2.5e-7], 0.3),
        (["1", "01"], "001"),
    ],
)
def test_groups(run, names, unseen, loss):
    column = 'the "site"\n-- \\'
    # The last group is too small to certify.
    groups = pd.Series([names[-1], *np.resize(np.array(names[:-1], object), 399)], name=column)
    scores, cert = binary(groups=groups, loss=loss)
    assert cert.small_groups
    values = np.concatenate([scores, np.tile(around(list(cert.lams.values()), float) * -1, 9)])
    values = np.append(values[np.abs(values) < 2], [-np.inf, 0.5] * len(names))
    served = np.resize(np.array(names, object), len(values)).tolist()
    found = run(cert.to_sql(), {"p": [*values, 0.99, 0.99], column: [*served, unseen, None]})
    np.testing.assert_equal(found, [*cert.predict(values, served), np.nan, np.nan])


@pytest.mark.parametrize(
    ("calibrated", "served"),
    [
        ([True, False], [True, False]),
        (["True", "False"], [True, False]),
        (["1", "2"], [1, 2]),
        (["1.0", "2.0"], [1, 2]),
    ],
)
def test_groups_of_another_type(run, calibrated, served):
    scores, cert = binary(groups=calibrated * 200)
    found = run(cert.to_sql(group_column="g"), {"p": scores, "g": served * 200})
    assert np.array_equal(found, cert.predict(scores, calibrated * 200))


def regression(names, dtype="float64", **arguments):
    rng = np.random.default_rng(2)
    points = rng.normal(size=300) * 10.0 ** rng.integers(-2, 3, 300)
    spread = rng.random(300).round(1)
    outputs = pd.DataFrame({"lower": points - spread, "point": points, "upper": points + 2})
    outputs = outputs[names].astype(dtype)
    family = "scaled-interval" if len(names) == 3 else "interval"
    labels = pd.Series(points + rng.normal(size=300) / 2, name="y")
    return outputs, rb.calibrate(
        outputs, labels, loss="miscoverage", family=family, max_risk=0.3, **arguments
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "groups", [None, pd.Series(["a", "b"] * 150, name="g")], ids=["one", "two"]
)
@pytest.mark.parametrize("names", [["point"], ["upper", "lower"], ["lower", "point", "upper"]])
def test_intervals_at_their_ends(run, names, groups, dtype):
    outputs, cert = regression(names, dtype, groups=groups)
    columns, ends = {**outputs, "g": ["a", "b"] * 150}, cert.predict(outputs, groups)
    found = run(cert.to_sql(select=True), columns)
    outward = np.nextafter(ends, [-np.inf, np.inf])
    assert ((found == ends) | (found == outward)).all()
    for labels in around(ends.T, float).reshape(-1, 300):
        inside = (ends[:, 0] <= labels) & (labels <= ends[:, 1])
        assert np.array_equal(run(cert.to_sql(), columns | {"y": labels}), inside)


@pytest.mark.parametrize("lam", ["inf", "-inf", -0.25])
@pytest.mark.parametrize("names", [["point"], ["lower", "point", "upper"]])
def test_extreme_intervals_and_missing_values(run, names, lam):
    cert = with_lam(regression(names)[1], lam)
    columns = {name: [1.0, None, np.nan, np.inf, 1.0] for name in names}
    ends = cert.predict(np.ones((1, len(names))))[0]
    np.testing.assert_allclose(
        run(cert.to_sql(select=True), columns), [ends, *[[np.nan] * 2] * 3, ends]
    )
    found = run(cert.to_sql(), columns | {"y": [1.0, 1.0, 1.0, 1.0, None]})
    np.testing.assert_equal(found, [lam == "inf", *[np.nan] * 4])


def test_several_outputs(run):
    rng = np.random.default_rng(3)
    outputs = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a_pred", "b_pred"])
    labels = pd.DataFrame(outputs.to_numpy() + rng.normal(size=(300, 2)), columns=["a", "b"])
    cert = rb.calibrate(outputs, labels, loss="miscoverage", family="interval", max_risk=0.3)
    columns, ends = {**outputs, **labels}, cert.predict(outputs)
    inside = ((ends[..., 0] <= labels) & (labels <= ends[..., 1])).all(axis=1)
    swapped = {"score_columns": ["b_pred", "a_pred"], "label_columns": ["b", "a"]}
    for names in {}, swapped, *({key: value} for key, value in swapped.items()):
        assert np.array_equal(run(cert.to_sql(**names), columns), inside)
    np.testing.assert_allclose(run(cert.to_sql(select=True), columns), ends.reshape(-1, 4))
    assert cert.predict(outputs.to_dict("records")[0])["b_pred"] == ends[0, 1].tolist()


def test_the_items_of_lists(run):
    rng = np.random.default_rng(4)
    scores, units = rng.random(900), np.arange(900) // 3
    arguments = {"units": units, "loss": "no-hit", "max_risk": 0.5}
    cert = rb.calibrate(scores, scores + rng.random(900) > 0.6, **arguments)
    found = run(cert.to_sql(score_columns="s"), {"s": scores})
    assert np.array_equal(found, cert.predict(scores, units=units))
    nonempty = rb.calibrate(scores, scores > 0.3, family=rb.families.Threshold(True), **arguments)
    with pytest.raises(rb.InputError, match="only among the columns of one row"):
        nonempty.to_sql(score_columns="s")


class Stricter(rb.families.Threshold):
    def scores(self, outputs):
        return outputs - 1


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (lambda: pets("top-k"), {}, "'top-k' has no form in SQL"),
        (lambda: pets(Stricter()), {}, "has no form in SQL"),
        (pets, {"class_name": "fish"}, "no class 'fish'"),
        (pets, {"score_columns": ["a", "b"]}, "3 columns"),
        (pets, {"score_columns": ["dog", "cat", "other"]}, "another order"),
        (pets, {"group_column": "g"}, "has no groups"),
        (binary, {"class_name": "cat"}, "no column for each class"),
        (binary, {"label_columns": "y"}, "only for the condition"),
        (binary, {"score_columns": "a\0"}, "NUL"),
        (lambda: binary(groups=[0, 1] * 200), {}, "name it with group_column="),
    ],
)
def test_refusals(make, arguments, message):
    with pytest.raises(rb.InputError, match=message):
        make()[1].to_sql(**arguments)


def test_images_and_tables_of_losses_have_no_sql():
    images = rb.calibrate(*rb.simulate.tumors(40, size=16), loss="fnr", max_risk=0.3)
    with pytest.raises(rb.InputError, match="not rows of a table"):
        images.to_sql()
    with pytest.raises(rb.InputError, match="table of losses"):
        rb.calibrate_table(np.zeros((99, 2)), [0, 1], max_risk=0.3).to_sql()
