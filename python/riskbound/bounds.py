"""Upper confidence bounds on a mean loss. The formulas are in the Rust core."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Literal

from riskbound import _core
from riskbound.errors import InputError
from riskbound.support.names import as_names

Guarantee = Literal["finite-sample", "asymptotic", "on-average"]


@dataclass(frozen=True)
class Bound:
    """A way to test whether the risk behind some losses is at most a target."""

    name: ClassVar[str]
    monotone: ClassVar[bool] = True
    """It never falls when a loss rises, so λ may be bisected."""
    ordered: ClassVar[bool] = False
    """It depends on the order of the rows, so it needs them shuffled, and a grid of λ."""
    guarantee: ClassVar[Guarantee] = "finite-sample"
    needs_range: ClassVar[bool] = True
    """Losses and `max_risk` must be divided by the loss's range first."""

    def test(self, max_risk: float, delta: float) -> _core.Test:
        """Return the test of whether a risk is at most `max_risk`, with error chance `delta`."""
        return _core.Test(self.name, max_risk, delta)


@dataclass(frozen=True)
class Gaffke(Bound):
    """The default: the exact binomial bound on 0/1 losses, and near the CLT's width on others."""

    name = "gaffke"


@dataclass(frozen=True)
class Binomial(Bound):
    """Clopper and Pearson's exact bound. It refuses losses other than 0 and 1."""

    name = "binomial"


@dataclass(frozen=True)
class Bentkus(Bound):
    """The binomial tail times e, which holds for any bounded loss."""

    name = "bentkus"


@dataclass(frozen=True)
class HoeffdingBentkus(Bound):
    """The better of Bentkus's tail and Hoeffding's relative-entropy tail."""

    name = "hoeffding-bentkus"


@dataclass(frozen=True)
class Hoeffding(Bound):
    """The mean plus √(ln(1/δ) / 2n)."""

    name = "hoeffding"


@dataclass(frozen=True)
class Bernstein(Bound):
    """Maurer and Pontil's empirical Bernstein bound, which gains from a small variance."""

    name = "bernstein"
    monotone = False


@dataclass(frozen=True)
class Clt(Bound):
    """The normal approximation. It can fail more often than δ at any given n."""

    name = "clt"
    monotone = False
    guarantee = "asymptotic"


@dataclass(frozen=True)
class Wsr(Bound):
    """Waudby-Smith and Ramdas's betting bound."""

    name = "wsr"
    monotone = False
    ordered = True


@dataclass(frozen=True)
class PinelisUtev(Bound):
    """A bound for unbounded losses whose standard deviation is at most `cv` times their mean."""

    name = "pinelis-utev"
    needs_range = False

    cv: float

    def __post_init__(self) -> None:
        cv: object = self.cv
        if isinstance(cv, bool) or not isinstance(cv, Real):
            raise InputError(f"cv must be a number, got {cv!r}")
        try:
            object.__setattr__(self, "cv", float(cv))
        except OverflowError:
            raise InputError("cv is too large for a float") from None
        self.test(1.0, 0.5)  # The core checks the value.

    def test(self, max_risk: float, delta: float) -> _core.Test:
        return _core.Test(self.name, max_risk, delta, self.cv)


@dataclass(frozen=True)
class Conformal(Bound):
    """Conformal risk control. It holds on average over calibration sets, and ignores δ."""

    name = "conformal"
    guarantee = "on-average"


@dataclass(frozen=True)
class Anytime(Bound):
    """A bound that stays valid however often you add examples and calibrate again.

    The target must stay the same. If you calibrate with `groups=`, list all the `groups` here, so
    that δ is shared among the same ones each time.
    """

    name = "anytime"

    groups: Any = None

    def __post_init__(self) -> None:
        if self.groups is not None:
            object.__setattr__(self, "groups", as_names(self.groups, "groups"))


BOUNDS: dict[str, type[Bound]] = {
    bound.name: bound
    for bound in (
        Gaffke,
        Binomial,
        Bentkus,
        HoeffdingBentkus,
        Hoeffding,
        Bernstein,
        Clt,
        Wsr,
        PinelisUtev,
        Conformal,
        Anytime,
    )
}


def as_bound(bound: str | Bound) -> Bound:
    """The bound of this name, or the object itself."""
    if isinstance(bound, Bound) and hasattr(bound, "name"):
        return bound
    if not isinstance(bound, str):
        raise InputError(
            f"bound must be a name or an object such as rb.bounds.Gaffke(), got {bound!r}"
        )
    if bound == PinelisUtev.name:
        raise InputError(
            "the pinelis-utev bound needs a limit on the loss's coefficient of variation: "
            "pass bound=rb.bounds.PinelisUtev(cv=...)"
        )
    if bound not in BOUNDS:
        from difflib import get_close_matches

        nearest = get_close_matches(bound.lower(), BOUNDS, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"unknown bound {bound!r}.{hint} The bounds are: {', '.join(BOUNDS)}")
    return BOUNDS[bound]()
