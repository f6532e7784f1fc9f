"""One page of HTML about a certificate, for a reviewer who is no statistician."""

from riskbound.report.assembly import page

__all__ = ["page"]
