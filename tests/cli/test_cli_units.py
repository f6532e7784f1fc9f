"""--unit-column and --background reach the library."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import riskbound as rb
from helpers.table_files import save
from riskbound import simulate

pytestmark = pytest.mark.slow

PETS = ["cat", "dog", "bird"]
MISSES = "--loss miscoverage --max-risk 0.2"
FNR = "--loss fnr --max-risk 0.2"


@pytest.fixture
def twice(frame):
    """Sixty examples that each appear twice, and the λ̂ of the sixty."""
    once = frame[:60].assign(id=np.arange(60) * 7)
    indices = once.label.map(PETS.index).to_numpy()
    lam = rb.calibrate(once[PETS].to_numpy(), indices, loss="miscoverage", max_risk=0.2).lam
    return pd.concat([once, once]), lam


@pytest.mark.parametrize("path", ["t.csv", "t.parquet", "t.npz"])
@pytest.mark.parametrize("unit", ["id", "bed"])
def test_rows_that_share_a_unit_are_one_example(shell, twice, path, unit):
    table, lam = twice
    files = f"{save(table.rename(columns={'id': unit}), path)} --unit-column {unit}"
    made = shell.json(f"calibrate {files} {MISSES} --out c.json --plot curve.png")
    assert (made["lam"], made["n"]) == (lam, 60)
    assert shell.json(f"evaluate c.json {files}")["n"] == 60
    assert shell.json(f"audit {files} {MISSES} --trials 3")["n_calibration"] == 30
    shell.run(f"predict c.json {files} --out sets.csv")
    sets = pd.read_csv("sets.csv")
    assert list(sets) == [unit, *PETS]
    assert sets[unit].tolist() == table["id"].tolist()
    assert np.array_equal(sets[PETS], table[PETS] >= -lam)


def test_units_from_the_file_of_labels(shell, twice):
    table, lam = twice
    np.save("s.npy", table[PETS].to_numpy())
    save(table[["id", "label"]], "l.csv")
    line = f"calibrate s.npy --labels l.csv --classes cat,dog,bird {MISSES}"
    assert "--unit-column 'id'" in shell.error(line)
    made = shell.json(f"{line} --unit-column id")
    assert (made["lam"], made["n"]) == (lam, 60)


def test_units_are_left_out_with_their_rows(shell, twice):
    table, lam = twice
    save(pd.concat([table[:5].assign(label="?", id=1), table]), "t.csv")
    made = shell.json(f"calibrate t.csv {MISSES} --unit-column id --ignore ?")
    assert (made["lam"], made["n"]) == (lam, 60)


def test_a_folder_has_no_unit_column(shell):
    Path("maps").mkdir()
    message = shell.error(f"calibrate maps --labels maps {FNR} --unit-column patient")
    assert "each file is one example" in message


@pytest.mark.parametrize("background", ["0", "tissue"])
def test_background(shell, background):
    scores, masks = simulate.tumors(100, size=12)
    both, labels = np.stack([1 - scores, scores], axis=-1), np.uint8(masks)
    np.savez("d.npz", scores=both, labels=labels)
    files = "d.npz" if background == "0" else "d.npz --classes tissue,tumor"
    assert "--background" in shell.error(f"calibrate {files} {FNR}")
    made = shell.json(f"calibrate {files} {FNR} --background {background}")
    assert made["lam"] == rb.calibrate(scores, masks, loss="fnr", max_risk=0.2).lam
    assert shell.json(f"audit {files} {FNR} --background {background} --trials 3")["trials"] == 3
    every_class = rb.calibrate(both, labels, loss="fnr", max_risk=0.2, background=None)
    assert shell.json(f"calibrate {files} {FNR} --background none")["lam"] == every_class.lam


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()], ids=str)
def test_uuids_and_other_bytes_are_ids(shell, twice, kind):
    table, lam = twice
    ids = pa.array([uuid.uuid5(uuid.NAMESPACE_OID, str(each)).bytes for each in table.id], kind)
    pq.write_table(pa.table(table.drop(columns="id")).append_column("id", ids), "t.parquet")
    assert "--unit-column" in shell.error(f"calibrate t.parquet {MISSES}")
    assert shell.json(f"calibrate t.parquet {MISSES} --unit-column id --out c.json")["lam"] == lam
    shell.run("predict c.json t.parquet --out sets.csv")
    assert pd.read_csv("sets.csv").id.nunique() == 60
