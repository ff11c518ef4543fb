"""The calmest weight and dead band that an accuracy budget allows."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sktime_stability._kernels import pareto
from sktime_stability._kernels.arrays import Floats

WEIGHTS = np.array([0.0, 0.15, 0.3, 0.5, 0.7, 0.9])
BANDS = np.array([0.0, 0.1, 0.2, 0.4, 0.7, 1.2])
N_RESAMPLES = 200
# On M3 monthly, removing a share g of the change costs about this times g squared,
# and more as the weight does more of the work.
TYPICAL_COST = 0.05
WEIGHT_COST = 1.5
# The true cost on other data is taken to vary by this multiple of the typical one.
SPREAD = 2.0
# Standard errors.
CLEAR = 2.0
# Each origin moves a setting this share of the way to the newly tuned one.
PACE = 0.3
LARGEST_MOVE = 0.1


class Effect(NamedTuple):
    """Relative change removed and accuracy lost: on all units, then on each resample."""

    gain: Floats
    loss: Floats
    n_units: int


def toward(old: float, new: float) -> float:
    """A setting's next value, on its way to the newly tuned one."""
    return old + float(np.clip(PACE * (new - old), -LARGEST_MOVE, LARGEST_MOVE))


@lru_cache(maxsize=2)
def resample_counts(n_units: int) -> Floats:
    """How often each unit is drawn: once in the first row, and at random in the rest."""
    shares = np.full(n_units, 1 / n_units)
    drawn = np.random.default_rng(0).multinomial(n_units, shares, N_RESAMPLES)
    counts = np.vstack([np.ones(n_units), drawn])
    counts.flags.writeable = False
    return counts


def effect(counts: Floats, base: Floats, totals: Floats) -> Effect:
    """The effect of settings, from error and change by unit (and by setting, if many)."""

    def relative(new: Floats, old: Floats) -> Floats:
        # A model with no error at all gives infinite losses, which cannot be averaged.
        return np.minimum(pareto.relative((counts @ new).T, counts @ old), 1e6).T

    return Effect(
        -relative(totals[1], base[1]), relative(totals[0], base[0]), counts.shape[1]
    )


def choose(
    totals_at: Callable[[float, float], Floats],
    base: Floats,
    counts: Floats,
    budget: float,
    caution: float,
    weights: Floats = WEIGHTS,
) -> tuple[float, float]:
    """Pick a weight and a band. `totals_at` gives each unit's error and change for them.

    Very different settings do nearly equally well, so the best one flips with the
    noise. The mean of each resample's best moves smoothly. The loss must be `caution`
    standard errors within the budget.
    """
    grid = np.stack([totals_at(w, k) for w in weights for k in BANDS], axis=-1)
    on_grid = effect(counts, base, grid)
    between = np.kron(_between(len(weights)), _between(len(BANDS)))
    gain, loss = (
        on_grid.gain @ between.T,
        _feared_loss(on_grid, weights.repeat(len(BANDS)), caution) @ between.T,
    )
    best = np.where(loss <= budget, gain, -np.inf).argmax(axis=1)
    settings = between[best].mean(axis=0).reshape(len(weights), len(BANDS))
    weight, band = settings.sum(axis=1) @ weights, settings.sum(axis=0) @ BANDS
    for strength in np.linspace(1, 0, 20, endpoint=False):
        found = float(strength * weight), float(strength * band)
        tried = effect(counts, base, totals_at(*found))
        if _feared_loss(tried, found[0], caution)[0] <= budget:
            return found
    return 0.0, 0.0


def expected_loss(found: Effect, weight: Floats | float) -> Floats:
    """Losses, pulled toward the typical one as far as the data leave them in doubt.

    A large panel speaks for itself, but one series' dozen origins are mostly noise.
    """
    typical = TYPICAL_COST * found.gain[0] ** 2 * (1 + WEIGHT_COST * weight)
    noise = found.loss[1:].var(axis=0)
    doubt = noise / np.maximum(noise + (SPREAD * typical) ** 2, 1e-24)
    # Very few units understate their own spread, and one has none.
    doubt = np.maximum(doubt, 1 / found.n_units)
    # What is typical must not explain away a loss that is clearly there.
    least = found.loss - CLEAR * np.sqrt(noise)
    return np.maximum(found.loss + doubt * (typical - found.loss), least)


def _feared_loss(found: Effect, weight: Floats | float, caution: float) -> Floats:
    loss = expected_loss(found, weight)
    return loss + caution * loss[1:].std(axis=0)


def _between(n_points: int, n_steps: int = 8) -> Floats:
    """The matrix that interpolates linearly between points."""
    fine = np.linspace(0, n_points - 1, (n_points - 1) * n_steps + 1)
    return np.maximum(1 - np.abs(fine[:, None] - np.arange(n_points)), 0)
