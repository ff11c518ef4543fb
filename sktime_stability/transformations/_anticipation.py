"""Moving a forecast toward what the model's later vintages will say."""

from dataclasses import dataclass, replace

import numpy as np

from sktime_stability._kernels import anticipation, runs, tuning
from sktime_stability._kernels.arrays import Floats, Ints, points_of
from sktime_stability._kernels.quantiles import around, floored
from sktime_stability.vintages._basis import Basis

MOST_ROWS = 60_000
FADED = 1e-3
# A series with a near-perfect season would otherwise decide for all.
LARGEST_WEIGHT = 5.0


@dataclass(frozen=True, eq=False)
class Anticipation:
    """A regression of coming revisions on the history, and the wider band that it buys.

    `to_come` is how many revisions follow a forecast made each number of steps ahead.
    """

    coefs: Floats
    to_come: Ints
    sp: int
    extra_band: float = 0.0

    def shift(self, points: Floats, basis: Basis, vintages: Ints) -> Floats:
        """The sum of the revisions to expect, for each row of these vintages."""
        found, starts, step = _clues(points, basis, vintages, self.sp)
        unit = runs.spread(basis.scale(1)[vintages], starts)
        reach = _reach(self.to_come, step)
        return np.nan_to_num(
            anticipation.expected(found, self.coefs, starts) * reach * unit
        )

    def apply(self, values: Floats, basis: Basis) -> Floats:
        """Shift every vintage."""
        every = np.arange(len(basis.layout.series))
        return shifted(values, basis, self.shift(points_of(values), basis, every))


def learn(points: Floats, basis: Basis, sp: int) -> tuple[Anticipation, Floats] | None:
    """The regression, and each row's shift by one that its own series played no part in."""
    layout, scale = basis.layout, basis.scale(1)
    last, count = anticipation.chains(layout.earlier())
    unit = layout.per_row(np.where(scale > 0, scale, np.nan))
    revision = (points[last] - points) / unit
    rows = np.flatnonzero((count > 0) & np.isfinite(revision))
    if len(rows) == 0:
        return None
    found, starts, step = _clues(points, basis, np.arange(len(scale)), sp)
    to_come = np.zeros(step.max() + 2, dtype=np.int64)
    np.maximum.at(to_come, step, count)

    if len(rows) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
    vintage = runs.run_of(rows, starts)
    gaps = found.gaps[rows] * np.sqrt(count[rows, None])
    terms = (gaps[..., None] * found.traits[vintage, None]).reshape(len(rows), -1)
    # As MASE does, count each series in its seasonal scale.
    with np.errstate(divide="ignore", invalid="ignore"):
        weight = np.nan_to_num(
            np.minimum(scale / basis.scale(sp), LARGEST_WEIGHT), nan=1.0
        )
    fold = runs.run_ids(layout.series_starts) % anticipation.N_FOLDS
    coefs = anticipation.fit(terms, revision[rows], weight[vintage], fold[vintage])
    coefs = coefs.reshape(len(coefs), gaps.shape[1], -1)
    shift = (
        anticipation.expected(found, coefs[fold], starts) * _reach(to_come, step) * unit
    )
    return Anticipation(coefs[-1], to_come, sp), np.nan_to_num(shift)


def toward(old: Anticipation | None, new: Anticipation | None) -> Anticipation | None:
    """The next anticipation, on its way to the newly learned one. None is no shift."""
    if (either := new or old) is None:
        return None
    none = replace(either, coefs=0 * either.coefs, extra_band=0.0)
    old, new = old or none, new or none
    coefs = old.coefs + tuning.PACE * (new.coefs - old.coefs)
    if np.abs(coefs).max() < FADED:
        return None
    # The band keeps step with the accuracy that pays for it.
    extra = old.extra_band + tuning.PACE * (new.extra_band - old.extra_band)
    return replace(new, coefs=coefs, extra_band=extra)


def shifted(values: Floats, basis: Basis, shift: Floats) -> Floats:
    """Forecasts and their quantiles, moved but not across 0. Totals that add up still do."""
    points = points_of(values)
    moved: Floats = points + shift
    moved[np.sign(moved) != np.sign(points)] *= 0.0
    if basis.totals is not None:
        moved = basis.totals.coherent(points).add_up(moved)
    return moved if values.ndim == 1 else floored(around(moved, values), values)


def _reach(to_come: Ints, step: Ints) -> Floats:
    return np.sqrt(to_come.take(step, mode="clip"))


def _clues(
    points: Floats, basis: Basis, vintages: Ints, sp: int
) -> tuple[anticipation.Clues, Ints, Ints]:
    first, end = basis.layout.starts[vintages], basis.layout.starts[vintages + 1]
    rows, starts = runs.ranges(first, end), runs.starts_of(end - first)
    (history, low, high), step = basis.known, basis.horizon[rows]
    seen = history.values[:, 0], low[vintages], high[vintages], basis.scale(1)[vintages]
    return anticipation.clues(*seen, starts, step, points[rows], sp), starts, step
