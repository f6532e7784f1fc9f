"""`riskbound show`, and the printing of a certificate for the commands that make one."""

from typing import Any

import riskbound as rb
from riskbound.cli import console, options


def show(certificate: options.Saved, as_json: options.Json = False) -> None:
    """Print a saved certificate."""
    say_certificate(rb.load(certificate), as_json=as_json)


def say_certificate(certificate: rb.Certificate, *, as_json: bool) -> None:
    if as_json:
        console.say_json(summary(certificate))
    else:
        console.say(certificate)


def summary(certificate: rb.Certificate) -> dict[str, Any]:
    """The saved form, after the attributes that scripts ask for most."""
    names = (
        "lam",
        "lams",
        "n",
        "effective_n",
        "max_risk",
        "empirical_risk",
        "upper_bound",
        "mean_size",
    )
    attributes = {name: getattr(certificate, name, None) for name in names}
    return attributes | certificate.to_dict()
