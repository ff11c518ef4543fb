"""Moving a forecast toward what the model's later vintages will say."""

from dataclasses import dataclass, replace
from typing import NamedTuple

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
        return _Rows.of(points, basis, vintages, self.sp).shift(
            self.coefs, self.to_come
        )

    def apply(self, values: Floats, basis: Basis) -> Floats:
        """Shift every vintage."""
        every = np.arange(len(basis.layout.series))
        return shifted(values, basis, self.shift(points_of(values), basis, every))


def learn(points: Floats, basis: Basis, sp: int) -> tuple[Anticipation, Floats] | None:
    """The regression, and each row's shift by one that its own series played no part in."""
    layout = basis.layout
    every = _Rows.of(points, basis, np.arange(len(layout.series)), sp)
    last, count = anticipation.chains(layout.earlier())
    revision = (points[last] - points) / every.unit
    rows = np.flatnonzero((count > 0) & np.isfinite(revision))
    if len(rows) == 0:
        return None
    to_come = np.zeros(every.step.max() + 2, dtype=np.int64)
    np.maximum.at(to_come, every.step, count)

    if len(rows) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
    vintage = runs.run_of(rows, layout.starts)
    terms = anticipation.terms(every.gaps[rows], every.traits[vintage], count[rows])
    # As MASE does, count each series in its seasonal scale.
    with np.errstate(divide="ignore", invalid="ignore"):
        weight = np.minimum(basis.scale(1) / basis.scale(sp), LARGEST_WEIGHT)
    fold = runs.run_ids(layout.series_starts) % anticipation.N_FOLDS
    coefs = anticipation.fit(
        anticipation.beyond_the_rest(terms, every.slot[rows]),
        anticipation.beyond_the_rest(revision[rows], every.slot[rows]),
        np.nan_to_num(weight[vintage], nan=1.0),
        fold[vintage],
    ).reshape(-1, every.gaps.shape[1], every.traits.shape[1])
    return Anticipation(coefs[-1], to_come, sp), every.shift(coefs[fold], to_come)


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
    moved[np.sign(moved) * np.sign(points) < 0] = 0.0
    if basis.totals is not None:
        moved = basis.totals.coherent(points).add_up(moved)
    return moved if values.ndim == 1 else floored(around(moved, values), values)


class _Rows(NamedTuple):
    """The rows of some vintages, with their clues. `unit` is NaN where none can be shifted."""

    gaps: Floats
    traits: Floats
    starts: Ints
    step: Ints
    slot: Ints
    unit: Floats

    @classmethod
    def of(cls, points: Floats, basis: Basis, vintages: Ints, sp: int) -> "_Rows":
        layout, (history, low, high) = basis.layout, basis.known
        first, end = layout.starts[vintages], layout.starts[vintages + 1]
        rows, starts = runs.ranges(first, end), runs.starts_of(end - first)
        step, points, scale = (
            basis.horizon[rows],
            points[rows],
            basis.scale(1)[vintages],
        )
        scale = np.where(scale > 0, scale, np.nan)
        seen = history.values[:, 0], low[vintages], high[vintages], scale
        gaps, traits = anticipation.clues(*seen, starts, step, points, sp)
        unit = np.where(np.abs(points) > 0, runs.spread(scale, starts), np.nan)
        return cls(gaps, traits, starts, step, layout.slot[rows], unit)

    def shift(self, coefs: Floats, to_come: Ints) -> Floats:
        count = to_come.take(self.step, mode="clip")
        expected = anticipation.expected(
            self.gaps, self.traits, self.starts, count, coefs
        )
        rows, shift = ~np.isnan(self.unit), np.zeros(len(count))
        shift[rows] = anticipation.beyond_the_rest(expected[rows], self.slot[rows])
        return shift * np.nan_to_num(self.unit)
