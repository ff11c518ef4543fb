"""Interpolation that tunes itself at each origin."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels import runs, tuning
from sktime_stability._kernels.arrays import Floats, points_of
from sktime_stability._kernels.interpolation import band_width
from sktime_stability.transformations import _anticipation
from sktime_stability.transformations._anticipation import Anticipation, shifted
from sktime_stability.transformations._calming import calm
from sktime_stability.transformations._learning import Evidence, Reading, Turns, follow
from sktime_stability.transformations._trial import Trial
from sktime_stability.vintages._basis import Basis

# The best setting for a few series owes much to luck, so it must keep the budget by this
# many standard errors. Anticipation, with more to learn, needs some on any panel.
CAUTION = 1.0
ANTICIPATION_CAUTION = 0.5
# Anticipation must remove this much more of the model's MASC to be worth having.
LEAST_LEAD = 0.01
# It may move the total this much. Shifts that stop at 0 raise that of very sparse demand.
MOST_BIAS = 0.02


@dataclass(frozen=True, eq=False)
class Tuned:
    """Settings, and what they did on the origins that they were tuned on."""

    weight: float = 0.0
    dead_band: float = 0.0
    report: pd.DataFrame | None = None
    anticipation: Anticipation | None = None

    @property
    def whole_band(self) -> float:
        """The band in use."""
        ahead = self.anticipation
        return self.dead_band + (0.0 if ahead is None else ahead.extra_band)


@dataclass(frozen=True)
class Tuner:
    """Learns how to remove the most MASC within a MASE budget."""

    max_accuracy_loss: float
    sp: int
    n_origins: int
    anticipate: bool = False

    learns = True
    reads: ClassVar[Reading] = "played out"

    def learn(self, evidence: Evidence | None, before: Tuned | None) -> Tuned:
        """New settings, given those of the origin before."""
        trial = None if evidence is None else Trial(evidence, self.sp)
        if trial is None or not trial.judge.usable.any():
            if before is None:
                warn(
                    "AutoStabilizer has nothing to tune on at its earliest origin, and changes "
                    "nothing until it has. It needs a horizon that reaches further than step, "
                    "and varying series that the model can forecast from max(fh) + step periods "
                    "before their end."
                )
            return before or Tuned()
        budget = self.max_accuracy_loss
        weight, band = trial.choose(budget, 0.0 if trial.judge.is_panel else CAUTION)
        ahead = None
        if self.anticipate and trial.judge.is_panel:
            ahead = _anticipating(trial, self.sp, weight, band, budget)
        if before is not None:
            weight = tuning.toward(before.weight, weight)
            band = tuning.toward(before.dead_band, band)
            ahead = _anticipation.toward(before.anticipation, ahead)
        if ahead is not None:
            trial = trial.starting_from(ahead.apply(trial.values, trial.basis))
        tuned = Tuned(weight, band, anticipation=ahead)
        return replace(tuned, report=trial.report(weight, tuned.whole_band))

    def revise_from(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Floats:
        """Calm the live vintages, each with the settings learned by its origin."""
        (values,), layout = forecasts.values(), basis.layout
        points = points_of(values)
        weight, band = np.zeros((2, len(layout.series)))
        shift = np.zeros(layout.n_rows)
        for own, tuned in follow(self, forecasts, basis, turns):
            weight[own], band[own] = tuned.weight, tuned.whole_band
            if tuned.anticipation is not None:
                rows = runs.ranges(layout.starts[own], layout.starts[own + 1])
                shift[rows] = tuned.anticipation.shift(points, basis, own)
        issued = shifted(values, basis, shift) if shift.any() else values.copy()
        issued[~layout.per_row(turns.live)] = np.nan
        width = layout.per_row(band_width(band, basis.scale(1)))
        return calm(issued, basis, layout.per_row(weight), True, width)


def _anticipating(
    plain: Trial, sp: int, weight: float, band: float, budget: float
) -> Anticipation | None:
    """Anticipation with the widest band that it pays for, if that is clearly calmer."""
    if (found := _anticipation.learn(plain.values, plain.basis, sp)) is None:
        return None
    learned, shift = found
    moved = shifted(plain.values, plain.basis, shift)
    if abs(np.nansum(moved - plain.values)) > MOST_BIAS * np.nansum(
        np.abs(plain.values)
    ):
        return None
    trial = plain.starting_from(moved)
    if trial.effect(0, 0).loss[0] >= 0:
        return None
    if (extra := trial.widen(weight, band, budget, ANTICIPATION_CAUTION)) is None:
        return None
    lead = trial.effect(weight, band + extra).gain - plain.effect(weight, band).gain
    if lead[0] < LEAST_LEAD:
        return None
    return replace(learned, extra_band=extra)
