"""The result of Learn-then-Test on any candidates: a certificate that has those in place of λ."""

from typing import Any

import numpy as np

from riskbound.certificate.certificate import Certificate
from riskbound.certificate.contents import Candidates, Contents
from riskbound.certificate.rule import Rule
from riskbound.errors import CertificateError, InputError
from riskbound.support import arrays
from riskbound.support.arrays import Floats, Mask


class Selection(Certificate):
    """With probability 1 − δ, all the candidates in `safe` meet every risk, so any may be used.

    Like a certificate from a table of losses, it can be printed, saved and monitored, but makes no
    sets. Its `empirical_risk` is that of `best`.
    """

    @property
    def _candidates(self) -> Candidates:
        assert self._found.candidates is not None
        return self._found.candidates

    @property
    def candidates(self) -> Any:
        """All the candidates: an array if they came as one, and otherwise a list."""
        return self._candidates.at(np.arange(len(self.is_safe)))

    @property
    def safe(self) -> Any:
        """The candidates that are certified, in the order given."""
        return self._candidates.at(np.flatnonzero(self.is_safe))

    @property
    def best(self) -> Any:
        """The safe candidate that the objective prefers."""
        return self._candidates.best

    @property
    def is_safe(self) -> Mask:
        """Whether each candidate is certified."""
        return arrays.read_only(self._candidates.is_safe)

    @property
    def best_index(self) -> int:
        """The position of `best` among the candidates."""
        return self._candidates.best_index

    @property
    def p_values(self) -> Floats:
        """Each candidate's p-value on the tested examples. With several risks, the largest."""
        return arrays.read_only(self._candidates.p_values)

    @property
    def risks(self) -> Floats:
        """Mean losses on the tested examples, of shape (candidates,) or (candidates, risks)."""
        risks = self._candidates.risks
        return arrays.read_only(risks if self._candidates.has_risk_axis else risks[:, 0])

    @property
    def n(self) -> int:
        """The number of examples that were tested."""
        return super().n

    @property
    def lam(self) -> float:
        """A selection has no λ̂, so this raises `AttributeError`. Use `best`."""
        raise AttributeError("a selection has candidates in place of λ; use .best or .safe")

    @property
    def _rule(self) -> Rule:
        raise InputError(
            "a selection is made from a table of losses, so it has no family to make sets with; "
            "use its .best in your own code"
        )

    def __eq__(self, other: object) -> bool:
        try:
            return self is other or super().__eq__(other)
        except CertificateError:
            return False  # Candidates that cannot be encoded are never assumed to be equal.

    def __hash__(self) -> int:
        return hash((self.best_index, self.n))

    def __repr__(self) -> str:
        safe = f"{np.count_nonzero(self.is_safe)} of {len(self.is_safe)} safe"
        target = f"max_risk={self.max_risk}, delta={self.delta}, n={self.n}"
        return f"<Selection best={self._candidates.best_in_words()}, {safe}, {target}>"


def certificate_of(contents: Contents) -> Certificate:
    """The object that a user gets for these contents."""
    return Certificate(contents) if contents.candidates is None else Selection(contents)
