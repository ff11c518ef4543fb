"""Interpolation that tunes itself at each origin."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels import tuning
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.interpolation import band_width
from sktime_stability.transformations._calming import calm
from sktime_stability.transformations._judge import Judge, sample
from sktime_stability.transformations._learning import Evidence, Reading, Turns, follow
from sktime_stability.vintages._basis import Basis

# A trial starts from unblended forecasts, so it understates the loss of a long run.
HEADROOM = 0.9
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

    learns = True
    reads: ClassVar[Reading] = "played out"

    def learn(self, evidence: Evidence | None, before: Tuned | None) -> Tuned:
        """New settings, given those of the origin before."""
        trial = None if evidence is None else Trial(evidence, self.sp)
        if trial is None or not trial.judge.usable.any():
            if before is None:
                warn(
                    "AutoStabilizer has nothing to tune on, and changes nothing until it "
                    "has. It needs a horizon that reaches further than step, and varying series "
                    "that the model can forecast from max(fh) + step periods before their end."
                )
            return before or Tuned()
        weight, band = tuning.choose(
            trial.totals, trial.judge.counts, HEADROOM * self.max_accuracy_loss
        )
        if before is not None:
            weight, band = (
                tuning.toward(before.weight, weight),
                tuning.toward(before.dead_band, band),
            )
        return Tuned(weight, band, trial.report(weight, band))

    def revise_from(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Floats:
        """Interpolate the live vintages, each with the settings learned by its origin."""
        (values,), layout = forecasts.values(), basis.layout
        weight, band = np.zeros((2, len(layout.series)))
        for own, tuned in follow(self, forecasts, basis, turns):
            weight[own], band[own] = tuned.weight, tuned.dead_band
        weight = layout.per_row(weight)
        issued = values.copy()
        issued[~layout.per_row(turns.live)] = np.nan
        width = layout.per_row(band_width(band, basis.scale(1)))
        return calm(issued, basis, weight, True, width)


class Trial:
    """Tries settings on past vintages."""

    def __init__(self, evidence: Evidence, sp: int) -> None:
        evidence = sample(evidence)
        (self._values,), self._basis = evidence.forecasts.values(), evidence.basis
        self._scale = self._basis.layout.per_row(self._basis.scale(1))
        # A vintage with no earlier one is never changed, so it says nothing.
        self.judge = Judge(evidence, self._values, sp, revised_only=True)

    def _calm(self, weight: float, dead_band: float) -> Floats:
        band = band_width(dead_band, self._scale)
        return calm(self._values, self._basis, weight, True, band)

    def totals(self, weight: float, dead_band: float) -> Floats:
        """Summed MASE and MASC of each unit."""
        return self.judge.totals(self._calm(weight, dead_band))

    def report(self, weight: float, dead_band: float) -> pd.DataFrame:
        """The effect of settings, with 90% bootstrap intervals."""
        effect = tuning.effect(
            self.judge.counts, self.totals(0, 0), self.totals(weight, dead_band)
        )
        old, new = (
            np.bincount(self.judge.series, self.judge.scores(self._calm(*s))[0])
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
