"""One page of HTML about a certificate, for a reviewer who is no statistician."""

from typing import Any

from riskbound.certificate import Certificate


def page(certificate: Certificate, outputs: Any, labels: Any, groups: Any, **more: Any) -> str:
    raise NotImplementedError
