"""Install a wheel, an sdist and the git repository, each into a new environment, and use them.

The wheel is tried once more with the oldest dependencies that pyproject.toml allows, and once
with some extras. The git install takes the last commit, not the working tree.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

CALIBRATION = """
import numpy as np, riskbound as rb

scores, labels = np.arange(1, 10) / 10, np.ones(9, bool)
cert = rb.calibrate(scores, labels, loss="fnr", max_risk=0.2, bound="conformal")
cert.save("cert.json")
assert rb.load("cert.json").predict(scores).tolist() == [False] + [True] * 8
try:
    rb.Calibrator(loss="fnr").update(scores, labels).curve().plot()
except ImportError as error:
    assert "pip install" in str(error), error
else:
    raise AssertionError("an extra was installed")
try:
    cert.report()
except ImportError as error:
    assert "[report]" in str(error), error
else:
    raise AssertionError("an extra was installed")
"""

# The imports show that each extra has its library, and the report that its templates are shipped.
WITH_EXTRAS = """
import subprocess, sys
import h5py, nibabel, python_calamine, zarr
import riskbound as rb

scores, masks = rb.simulate.tumors(100, size=16)
cert = rb.calibrate(scores, masks, loss="fnr", max_risk=0.2)
cert.save("cert.json")
assert "data:image/png" in cert.report(scores, masks)
command = [sys.executable, "-m", "riskbound", "report", "cert.json", "--out", "report.html"]
subprocess.run(command, check=True)
"""


def try_install(name: str, requirements: list[str], folder: Path, code: str = CALIBRATION) -> None:
    home = folder / name
    venv.create(home, with_pip=True)
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    for command in (
        [programs / "python", "-m", "pip", "install", "--quiet", *requirements],
        [programs / "riskbound", "demo"],
        [programs / "python", "-W", "error", "-c", code],
    ):
        subprocess.run(command, cwd=home, check=True, stdout=subprocess.DEVNULL)
    print(f"{name}: ok", flush=True)


def main() -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest = [re.sub(">=", "==", requirement) for requirement in project["dependencies"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for action in ["build", "--release"], ["sdist"]:
            command = [sys.executable, "-m", "maturin", *action, "--out", folder]
            subprocess.run(command, cwd=ROOT, check=True)
        wheel, sdist = (str(next(folder.glob(pattern))) for pattern in ("*.whl", "*.tar.gz"))
        try_install("wheel", [wheel], folder)
        try_install("oldest", [wheel, *oldest], folder)
        try_install("extras", [f"{wheel}[excel,hdf5,nifti,report,zarr]"], folder, WITH_EXTRAS)
        try_install("sdist", [sdist], folder)
        try_install("git", [f"git+{ROOT.as_uri()}"], folder)


if __name__ == "__main__":
    main()
