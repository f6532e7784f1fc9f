"""A certificate's rule in SQL."""

from riskbound.certificate.sql.query import Columns, to_sql

__all__ = ["Columns", "to_sql"]
