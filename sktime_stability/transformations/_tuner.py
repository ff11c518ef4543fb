"""Interpolation that tunes itself at each origin."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels import measures, runs, tuning
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.cells import Cells
from sktime_stability._kernels.interpolation import band_width, interpolate
from sktime_stability.transformations._learning import Evidence, Turns, follow
from sktime_stability.vintages._basis import Basis

MOST_SERIES = 5000
# With fewer series than this, blocks of origins are resampled.
FEWEST_SERIES = 20
# Each origin moves the settings this share of the way to the newly tuned ones.
PACE = 0.3
LARGEST_MOVE = 0.1
HARM = 0.05


@dataclass(frozen=True, eq=False)
class Tuned:
    """Settings, and what they did on the origins that they were tuned on."""

    weight: float = 0.0
    dead_band: float = 0.0
    report: pd.DataFrame | None = None


@dataclass(frozen=True)
class Tuner:
    """Learns a weight and a dead band, for the most MASC removed within a MASE budget."""

    max_accuracy_loss: float
    sp: int
    n_origins: int

    def learn(self, evidence: Evidence | None, before: Tuned | None) -> Tuned:
        """New settings, given those of the origin before."""
        trial = None if evidence is None else _Trial(evidence, self.sp)
        if trial is None or not trial.usable.any():
            if before is None:
                warn(
                    "AutoStabilizer has nothing to tune on, and changes nothing until it "
                    "has. It needs a horizon that reaches further than step, and varying series "
                    "that the model can forecast from max(fh) + step periods before their end."
                )
            return before or Tuned()
        weight, band = tuning.choose(trial.totals, trial.counts, self.max_accuracy_loss)
        if before is not None:
            weight, band = (
                _toward(before.weight, weight),
                _toward(before.dead_band, band),
            )
        return Tuned(weight, band, trial.report(weight, band))

    def revise_from(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Floats:
        """Interpolate the live vintages, each with the settings learned by its origin."""
        (values,), layout = forecasts.values(), basis.layout
        weight, band = np.zeros((2, layout.n_rows))
        for rows, tuned in follow(self, forecasts, basis, turns):
            weight[rows], band[rows] = tuned.weight, tuned.dead_band
        issued = np.where(layout.per_row(turns.live), values, np.nan)
        width = band_width(band, layout.per_row(basis.scale(1)))
        return interpolate(
            issued, layout.earlier(), layout.series_rows, weight, True, width
        )


def _toward(old: float, new: float) -> float:
    return old + float(np.clip(PACE * (new - old), -LARGEST_MOVE, LARGEST_MOVE))


class _Trial:
    """Tries settings on past vintages, and sums the result over resampling units."""

    def __init__(self, evidence: Evidence, sp: int) -> None:
        (values,), basis = evidence.forecasts.values(), evidence.basis
        series = np.unique(basis.layout.series)
        if len(series) > MOST_SERIES:
            # A series stays in the sample for as long as the panel's series stay the same.
            sample = np.random.default_rng(0).permutation(len(basis.keys))
            sample = sample[np.isin(sample, series)][:MOST_SERIES]
            basis, rows = basis.take(
                np.flatnonzero(np.isin(basis.layout.series, sample))
            )
            values = values[rows]
        self._values, self._basis, layout = values, basis, basis.layout
        self._one_step = layout.per_row(basis.scale(1))
        # A history too short for a season is scaled by its one-step changes.
        self._scale = np.where(
            np.isnan(basis.scale(sp)), basis.scale(1), basis.scale(sp)
        )
        self._cells = Cells(layout.starts)
        self._base = self._measure(values)
        # A vintage with no earlier one is never changed, so it says nothing.
        self.usable = np.isfinite(self._base).all(axis=0) & (self._scale > 0)
        series = layout.series[self.usable]
        self._series = np.unique(series, return_inverse=True)[1]
        self._unit = self._series
        if 0 < len(np.unique(series)) < FEWEST_SERIES:
            length = (np.diff(layout.starts).max() + 1) // 2
            block = runs.ranks(layout.series_starts)[self.usable] // length
            self._unit = np.unique(
                series * (block.max() + 1) + block, return_inverse=True
            )[1]
        self.counts = tuning.resample_counts(self._unit.max(initial=0) + 1)

    def _measure(self, values: Floats) -> Floats:
        olds = self._basis.actual, runs.take(values, self._basis.layout.earlier())
        return np.array(
            [self._cells.mean(measures.distance(values, old)) for old in olds]
        )

    def _scaled(self, weight: float, dead_band: float) -> Floats:
        layout, band = self._basis.layout, band_width(dead_band, self._one_step)
        calm = interpolate(
            self._values, layout.earlier(), layout.series_rows, weight, True, band
        )
        return self._measure(calm)[:, self.usable] / self._scale[self.usable]

    def totals(self, weight: float, dead_band: float) -> Floats:
        """Summed MASE and MASC of each unit."""
        return np.array(
            [np.bincount(self._unit, x) for x in self._scaled(weight, dead_band)]
        )

    def report(self, weight: float, dead_band: float) -> pd.DataFrame:
        """The effect of settings, with 90% bootstrap intervals."""
        effect = tuning.effect(
            self.counts, self.totals(0, 0), self.totals(weight, dead_band)
        )
        old, new = (
            np.bincount(self._series, self._scaled(*s)[0])
            for s in [(0, 0), (weight, dead_band)]
        )
        counts = tuning.resample_counts(len(old))
        harmed = counts @ (new > (1 + HARM) * old) / len(old)
        found = {
            "stability_gain": effect.gain,
            "accuracy_loss": effect.loss,
            "share_harmed": harmed,
        }
        rows = {
            name: [x[0], x[0], *np.quantile(x[1:], [0.05, 0.95])]
            for name, x in found.items()
        }
        rows["accuracy_loss"][0] = tuning.expected_loss(effect, weight)[0]
        columns = ["expected", "measured", "lower", "upper"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns)
