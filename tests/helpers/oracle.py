"""The definitions, computed slowly and plainly. Nothing here imports riskbound."""

import math

import numpy as np
from scipy import special

CV = 1.5
"""The coefficient of variation that the Pinelis–Utev bound is given."""


def binomial_cdf(k, n, p):
    return 1.0 if k >= n else float(special.betainc(n - k, k + 1, 1 - p))


def gaffke_p(losses, max_risk):
    """P(Σ cᵢEᵢ > 0) by the recurrence, filled in one antidiagonal at a time."""
    c = np.append(losses, 1.0) - max_risk
    a, b = c[c > 0], -c[c < 0]
    table = np.zeros((len(a) + 1, len(b) + 1))
    table[1:, 0] = 1
    for total in range(2, len(a) + len(b) + 1):
        j = np.arange(max(1, total - len(b)), min(len(a), total - 1) + 1)
        k = total - j
        table[j, k] = (a[j - 1] * table[j, k - 1] + b[k - 1] * table[j - 1, k]) / (
            a[j - 1] + b[k - 1]
        )
    return table[-1, -1]


def wsr_wealth(losses, max_risk, delta):
    wealth, peak, total, scatter = 1.0, 1.0, 0.5, 0.25
    for seen, loss in enumerate(losses, 1):
        stake = min(1, math.sqrt(2 * math.log(1 / delta) / (len(losses) * scatter / seen)))
        wealth *= 1 - stake * (loss - max_risk)
        peak, total = max(peak, wealth), total + loss
        scatter += (loss - total / (seen + 1)) ** 2
    return peak


def passes(bound, losses, max_risk, delta):
    """Whether losses from 0 to 1 pass."""
    n = len(losses)
    if n < (2 if bound in ("bernstein", "clt") else 1):
        return False
    total = math.fsum(losses)
    mean, below = total / n, min(total / n, max_risk)
    bentkus = math.e * binomial_cdf(math.ceil(total - 1e-9), n, max_risk)
    match bound:
        case "gaffke" if not np.isin(losses, (0, 1)).all():
            return mean < max_risk and gaffke_p(losses, max_risk) <= delta
        case "gaffke" | "binomial":
            return binomial_cdf(round(total), n, max_risk) <= delta
        case "bentkus":
            return bentkus <= delta
        case "hoeffding-bentkus":
            kl = special.rel_entr(below, max_risk) + special.rel_entr(1 - below, 1 - max_risk)
            return min(math.exp(-n * kl), bentkus) <= delta
        case "hoeffding":
            return mean + math.sqrt(math.log(1 / delta) / (2 * n)) <= max_risk
        case "bernstein":
            log = math.log(2 / delta)
            spread = np.std(losses, ddof=1) * math.sqrt(2 * log / n)
            return mean + spread + 7 * log / (3 * (n - 1)) <= max_risk
        case "clt":
            error = np.std(losses, ddof=1) / math.sqrt(n)
            return mean + special.ndtri(1 - delta) * error <= max_risk
        case "wsr":
            return wsr_wealth(losses, max_risk, delta) > 1 / delta
        case "pinelis-utev":
            u = below / max_risk
            return math.exp(-n * (1 - u + special.xlogy(u, u)) / (CV**2 + 1)) <= delta
        case "anytime":
            k = np.arange(16)
            gains = np.outer(0.9 / 2.0**k, (max_risk - np.asarray(losses)) / (1 - max_risk))
            wealth = np.average((1 + gains).prod(axis=1), weights=1 / ((k + 1) * (k + 2)))
            return wealth >= 1 / delta
        case "conformal":
            return (total + 1) / (n + 1) <= max_risk
    raise ValueError(bound)


def sweep(lams, losses_at, max_risk, delta=0.1, bound="gaffke"):
    """The last of `lams`, which start at the safe end, before the first failure; or None."""
    last = None
    for lam in lams:
        if not passes(bound, losses_at(lam), max_risk, delta):
            break
        last = float(lam)
    return last


def falling(levels, losses_at, max_risk, delta=0.1, bound="gaffke"):
    """λ̂ of a loss that falls, by trying every distinct level."""
    lams = np.unique(np.append(np.asarray(levels, np.float64), [-np.inf, np.inf]))
    return sweep(lams[::-1], losses_at, max_risk, delta, bound)


def rising(levels, losses_at, max_risk, delta=0.1, bound="gaffke"):
    """λ̂ of a loss that rises: the last float of the levels' type below the first failure."""
    for level in np.unique(np.append(levels, np.array(-np.inf, levels.dtype))):
        if not passes(bound, losses_at(float(level)), max_risk, delta):
            with np.errstate(over="ignore"):
                below = np.nextafter(level, levels.dtype.type(-np.inf))
            return None if level == -np.inf else float(below)
    return math.inf


def rates(loss, mask, sets):
    """fnr, fpr or miscoverage of each example that the loss applies to."""
    mask, sets = mask.reshape(len(mask), -1), sets.reshape(len(mask), -1)
    counted, wrong = (~mask, ~mask & sets) if loss == "fpr" else (mask, mask & ~sets)
    applies = counted.any(axis=1)
    shares = wrong.sum(axis=1)[applies] / counted.sum(axis=1)[applies]
    return np.ceil(shares) if loss == "miscoverage" else shares


def kept(scores, lam):
    """The sets of the rule `score ≥ −λ`. A score of −∞ is in none."""
    exact = scores.astype(np.float64)
    return (exact >= -lam) & (exact > -np.inf)


def threshold(loss, scores, mask, max_risk, delta=0.1, bound="gaffke"):
    """λ̂ of the rule `score ≥ −λ`."""
    exact = scores.astype(np.float64)

    def losses_at(lam):
        return rates(loss, mask, kept(exact, lam))

    if loss == "fpr":
        return rising(-scores[~mask], losses_at, max_risk, delta, bound)
    return falling(-exact[mask], losses_at, max_risk, delta, bound)


def large_fnr(scores, mask, max_risk, delta=0.1, bound="hoeffding"):
    """λ̂ of the miss rate under a monotone bound: sort the true scores, and bisect."""
    scores, mask = scores.reshape(len(mask), -1), mask.reshape(len(mask), -1)
    counts = mask.sum(axis=1)
    true = scores[mask]
    order = np.argsort(true)
    true, owners = true[order], np.repeat(np.arange(len(mask)), counts)[order]
    passing, failing = 0, len(true)
    while passing + 1 < failing:
        middle = (passing + failing) // 2
        missed = np.bincount(owners[:middle], minlength=len(mask))
        if passes(bound, missed[counts > 0] / counts[counts > 0], max_risk, delta):
            passing = middle
        else:
            failing = middle
    return -float(true[passing])


def ladder(scores, is_wrong, max_risk, delta=0.1):
    """Every threshold that the ladder passes, by testing each distinct score in turn."""
    count, room = len(scores), [2]
    while 3 * room[-1] < max_risk * count:
        room.append(3 * room[-1])
    later = 0.5 ** np.arange(len(room) - 1)
    levels = [0.75 * delta, *(0.25 * delta * later / later.sum())] if len(later) else [delta]
    thresholds = np.unique(scores[scores > -np.inf])[::-1]
    selected = [(t, np.sum(scores >= t), np.sum(is_wrong[scores >= t])) for t in thresholds]
    passed = set()
    for errors, level in zip(room, levels, strict=True):
        enough = (n for n in range(1, count) if binomial_cdf(errors - 1, n, max_risk) <= level)
        rank = next(enough, count)
        for threshold, size, wrong in selected:
            if size >= rank and binomial_cdf(wrong, size, max_risk) > level:
                break
            if size >= rank:
                passed.add(float(threshold))
    return sorted(passed)


def false_shares(mask, sets):
    return (sets & ~mask).sum(axis=1) / np.maximum(sets.sum(axis=1), 1)
