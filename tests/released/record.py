"""Record what the installed release does. Run `python -m released.record` in `tests/`.

Run it only with a release, never to make a failing test pass. It writes `results-VERSION.json` and
`saved-VERSION.json` here, and any saved certificate or monitor that does not exist yet.
"""

import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import riskbound as rb
from released import cases, facts, runs, saved
from released.samples import draw

# What a printed certificate must go on saying. The words between these are free to change.
PRINTED_FACTS = [
    r"^Rule: +(.+)\.$",
    r"probability at least [\d.]+|on average",
    r"(?:sets?,| and) the (.+? is at most [\d.]+)",
    r"^Data: +([\w-]+)",
    r"^Method: .*, (\S+) bound",
    r"seed \d+",
    r"^  (\S+):",
    r"λ = [-\d.e]*\d",
    r"n = [\d,]*\d",
]


def printed_facts(cert):
    text = str(cert)
    return [fact for pattern in PRINTED_FACTS for fact in re.findall(pattern, text, re.MULTILINE)]


def calibrate_on_the_command_line(path):
    sample = draw(cases.QUANTILES, runs.CALIBRATION_DATA_SEED)
    lower, upper = sample.outputs.T
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "prices.csv"
        saved.write_table(table, q10=lower, q90=upper, label=sample.labels)
        columns = ["--score-column", "q10", "--score-column", "q90"]
        target = ["--family", "interval", "--loss", "miscoverage", "--max-risk", "0.2"]
        saved.command_line("calibrate", table, *columns, *target, "--out", path)


def write_missing_files():
    if not saved.path_of("v1-columns").exists():
        calibrate_on_the_command_line(saved.path_of("v1-columns"))
    for name, certificate in saved.CERTIFICATES.items():
        if not saved.path_of(name).exists():
            runs.certify(certificate.source, **certificate.settings).save(saved.path_of(name))
    for name in saved.MONITORS:
        if not saved.path_of(name).exists():
            saved.start_monitor(name).save(saved.path_of(name))


def facts_of_saved_files():
    recorded = {}
    for name in saved.CERTIFICATES:
        cert = saved.load_certificate(name, saved.path_of(name))
        recorded[name] = {
            "facts": saved.certificate_facts(name, cert),
            "printed": printed_facts(cert),
        }
    for name in saved.MONITORS:
        recorded[name] = saved.carry_on(name, rb.Monitor.load(saved.path_of(name)))
    return recorded


def main():
    here, release = Path(__file__).parent, version("riskbound")
    facts.write(
        here / f"results-{release}.json", {name: cases.result(name) for name in cases.CASES}
    )
    write_missing_files()
    facts.write(here / f"saved-{release}.json", facts_of_saved_files())


if __name__ == "__main__":
    main()
