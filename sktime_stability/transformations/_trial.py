"""What settings would have done to past vintages."""

from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from sktime_stability._kernels import tuning
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.interpolation import band_width, links
from sktime_stability.transformations._calming import calm
from sktime_stability.transformations._judge import Judge, sample
from sktime_stability.transformations._learning import Evidence

HARM = 0.05
# A trial starts from unblended forecasts, so it understates the loss of a long run.
HEADROOM = 0.9


class Trial:
    """Tries settings on the `values` of past vintages, whose own totals are `base`."""

    def __init__(self, evidence: Evidence, sp: int) -> None:
        evidence = sample(evidence)
        (self.values,), self.basis = evidence.forecasts.values(), evidence.basis
        self._start = self.values
        layout = self.basis.layout
        self._unit_band = layout.per_row(band_width(1.0, self.basis.scale(1)))
        self._links = list(links(layout.earlier(), layout.series_rows, True))
        # A vintage with no earlier one is never changed, so it says nothing.
        self.judge = Judge(evidence, self.values, sp, revised_only=True)
        self.base = self.judge.totals(self.values)

    def starting_from(self, values: Floats) -> Self:
        """The same trial, of calming other forecasts in the place of the model's."""
        other = copy(self)
        other._start = values
        return other

    def _calm(self, weight: float, dead_band: float) -> Floats:
        band = dead_band * self._unit_band
        return calm(self._start, self.basis, weight, True, band, linked=self._links)

    def totals(self, weight: float, dead_band: float) -> Floats:
        """Summed MASE and MASC of each unit."""
        return self.judge.totals(self._calm(weight, dead_band))

    def choose(self, budget: float, caution: float) -> tuple[float, float]:
        """The calmest weight and band within the budget, by `caution` standard errors."""
        return tuning.choose(
            self.totals, self.base, self.judge.counts, HEADROOM * budget, caution
        )

    def widen(
        self, weight: float, band: float, budget: float, caution: float
    ) -> float | None:
        """What the budget lets the band grow by, or None if it is already overspent."""
        aim, counts = HEADROOM * budget, self.judge.counts

        def totals_at(_: float, extra: float) -> Floats:
            return self.totals(weight, band + extra)

        _, extra = tuning.choose(
            totals_at, self.base, counts, aim, caution, np.array([weight])
        )
        if extra or tuning.expected_loss(self.effect(weight, band), weight)[0] <= aim:
            return extra
        return None

    def effect(self, weight: float, dead_band: float) -> tuning.Effect:
        """The share of MASC that settings remove, and of MASE that they add."""
        return tuning.effect(
            self.judge.counts, self.base, self.totals(weight, dead_band)
        )

    def report(self, weight: float, dead_band: float) -> pd.DataFrame:
        """The effect of settings, with 90% bootstrap intervals."""
        effect = self.effect(weight, dead_band)
        old, new = (
            np.bincount(self.judge.series, self.judge.scores(values)[0])
            for values in (self.values, self._calm(weight, dead_band))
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
