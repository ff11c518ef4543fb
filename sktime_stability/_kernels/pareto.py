"""Trade-offs between two scores, for both of which lower is better."""

import numpy as np

from sktime_stability._kernels.arrays import Floats, Ints


def front(first: Floats, second: Floats) -> Ints:
    """The points that no other beats, by rising first score. Equal points all count."""
    order = np.lexsort((second, first))
    first, second = first[order], second[order]
    improves = second < np.minimum.accumulate(np.append(np.inf, second))[:-1]
    leader = np.maximum.accumulate(np.where(improves, np.arange(len(order)), 0))
    return order[(first == first[leader]) & (second == second[leader])]


def knee(first: Floats, second: Floats) -> int:
    """The point of a front furthest below the line between its ends; else the first."""
    shares = [(x - x.min()) / (np.ptp(x) or 1.0) for x in (first, second)]
    return int(np.argmin(np.round(shares[0] + shares[1], 12)))


def relative(scores: Floats, base: Floats | float) -> Floats:
    """How much higher scores are than a base, as a fraction of its size. 0/0 is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(scores == base, 0.0, (scores - base) / np.abs(base))
