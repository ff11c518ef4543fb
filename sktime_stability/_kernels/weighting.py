"""Weights that sum to 1, from the members' errors.

`size` is the length of each member's errors. `factor` is any matrix whose columns
have the errors' inner products, such as their triangle.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.regression import norms

# Errors that agree to this share of their size count as the same.
ALIKE = 1e-7
# A member this many times worse than the best would only cost the others digits.
HOPELESS = 1e8


def best_pick(size: Floats) -> Floats:
    """All weight on the smallest error; ties share."""
    best = size <= size.min() * (1 + 1e-12)
    return best / best.sum()


def inverse_mse(size: Floats) -> Floats:
    """Weights in proportion to 1 / MSE; members without error share everything."""
    if size.min() == 0:
        return best_pick(size)
    weights = np.square(size.min() / size)
    return weights / weights.sum()


def inverse_rank(size: Floats) -> Floats:
    """Weights in proportion to 1 / rank, with tied members at their mean rank."""
    # scipy's rankdata takes longer than all the rest of a small fit.
    ordered = np.sort(size)
    ahead = np.searchsorted(ordered, size * (1 - 1e-12))
    weights = 1 / (ahead + np.searchsorted(ordered, size * (1 + 1e-12), "right") + 1)
    return weights / weights.sum()


def _among_contenders(
    factor: Floats, rule: Callable[[Floats, Floats], Floats]
) -> Floats:
    """Apply a rule to the columns that matter and their lengths, the least being 1."""
    size = norms(factor)
    least = size.min()
    if least == 0:
        return best_pick(size)
    kept = size / HOPELESS <= least
    weights = np.zeros(len(size))
    weights[kept] = rule(factor[:, kept] / least, size[kept] / least)
    return weights / weights.sum()


def minimum_variance(factor: Floats) -> Floats:
    """Weights of any sign with the least squared error."""

    def rule(errors: Floats, size: Floats) -> Floats:
        _, values, vectors = np.linalg.svd(errors / size, full_matrices=False)
        sums, flat = vectors @ (1 / size), values < ALIKE
        # A pseudo-inverse would miss errors that cancel exactly, as e and -e do.
        if np.linalg.norm(sums[flat]) > 10 * ALIKE:
            return sums[flat] @ vectors[flat] / size
        return (sums[~flat] / values[~flat] ** 2) @ vectors[~flat] / size

    return _among_contenders(factor, rule)


def simplex(factor: Floats) -> Floats:
    """Non-negative weights with the least squared error."""

    def rule(errors: Floats, size: Floats) -> Floats:
        # The error is homogeneous in the weights, so a soft "sum to 1" changes only
        # their total, and rescaling gives the exact constrained optimum.
        system = np.vstack([errors, np.ones(len(size))]) / size
        goal = np.zeros(len(system))
        goal[-1] = 1.0
        weights = nnls(system, goal, maxiter=100 * len(size))[0] / size
        shared = np.zeros(len(size))
        # The solver picks one of two identical members at whim.
        for j in np.flatnonzero(weights):
            twins = np.abs(errors - errors[:, [j]]).max(axis=0) <= ALIKE * size[j]
            shared[twins] += weights[j] / twins.sum()
        return shared

    return _among_contenders(factor, rule)


def eigenvector(factor: Floats) -> Floats:
    """The eigenvector with the least squared error once scaled to sum to 1."""

    def rule(errors: Floats, size: Floats) -> Floats:
        _, values, vectors = np.linalg.svd(errors, full_matrices=False)
        sums = vectors.sum(axis=1)
        # A repeated eigenvalue has a whole space of vectors, and the best of them is
        # the projection of equal weights.
        apart = -np.diff(values) > 1e-9 * values[1:] + 1e-14 * values[0]
        space = np.concatenate([[0], np.cumsum(apart)])
        reach = np.sqrt(np.bincount(space, sums**2))[space]
        cost = np.where(reach > 10 * ALIKE, values / np.maximum(reach, ALIKE), np.inf)
        best = space == space[cost.argmin()]
        return sums[best] @ vectors[best]

    return _among_contenders(factor, rule)


def trimmed_eigenvector(factor: Floats, size: Floats, keep: int) -> Floats:
    """Eigenvector weights on the `keep` members with the smallest errors."""
    kept = np.argsort(size, kind="stable")[:keep]
    weights = np.zeros(len(size))
    weights[kept] = eigenvector(factor[:, kept])
    return weights


def shrink(weights: Floats, shrinkage: float) -> Floats:
    """Move weights a share of the way to equal ones."""
    return (1 - shrinkage) * weights + shrinkage / len(weights)
