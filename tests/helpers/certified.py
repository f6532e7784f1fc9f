"""What must not depend on the format that the examples came in."""

import riskbound as rb


def certified(shell, arguments):
    """Calibrate with these arguments, which name cert.json as the output."""
    shell.run(f"calibrate {arguments}")
    cert = rb.load("cert.json")
    lam = dict(cert.lams) if "--group-column" in arguments else cert.lam
    return lam, cert.n, cert.rule.schema
