"""Distances between distributions, and from one to an actual, for each row."""

import numpy as np

from sktime_stability._kernels import measures
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.quantiles import slice_widths

EMPHASES = {
    "uniform": lambda alpha: 0 * alpha + 1,
    "center": lambda alpha: alpha * (1 - alpha),
    "tails": lambda alpha: (2 * alpha - 1) ** 2,
}


def level_weights(levels: Floats, emphasis: str) -> Floats:
    """Weights that turn a sum over the levels into the integral with this emphasis."""
    return slice_widths(levels) * EMPHASES[emphasis](levels)


def wasserstein(new: Floats, old: Floats, weights: Floats, order: int) -> Floats:
    """The Wasserstein distance of order 1 or 2."""
    total = measures.distance(new, old, order) @ weights
    return total if order == 1 else np.sqrt(total)


def crps(quantiles: Floats, actual: Floats, levels: Floats, weights: Floats) -> Floats:
    """The continuous ranked probability score."""
    return 2 * measures.pinball(actual[:, None], quantiles, levels) @ weights


def gaussian_kl(shift: Floats, new_sd: Floats, old_sd: Floats) -> Floats:
    """KL(new || old) of normals whose means differ by `shift`; infinite if one is certain."""
    with np.errstate(divide="ignore", invalid="ignore"):
        kl = np.log(old_sd / new_sd) + (new_sd**2 + shift**2) / (2 * old_sd**2) - 0.5
    certain = ((old_sd == 0) | (new_sd == 0)) & ~np.isnan(shift)
    return np.where(certain, np.where((shift == 0) & (old_sd == new_sd), 0, np.inf), kl)
