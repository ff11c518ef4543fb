"""The model to lead with, the setting for each, and what that gains and costs."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.interpolation import band_width
from sktime_stability.evaluation import ParetoSelection, pareto_select
from sktime_stability.report._movement import totals
from sktime_stability.report._study import Study, news_of
from sktime_stability.transformations import VintageInterpolator
from sktime_stability.transformations._learning import Evidence
from sktime_stability.transformations._trial import Trial
from sktime_stability.vintages import Vintages
from sktime_stability.weekly._news import calm_but_news

# Standard errors to keep within the budget by. A table has few origins to tune on.
CAUTION = 1.5


class Estimate(NamedTuple):
    """A fraction, with a 90% interval if there is data enough for one."""

    value: float
    lower: float = np.nan
    upper: float = np.nan


@dataclass(frozen=True)
class Advice:
    """A setting, and what it did on forecasts that it was not chosen on.

    A "tuned" one was chosen on the earlier origins. The "default" was not chosen on the
    table at all. "keep" says that no setting was within the budget, and "still" that
    there is nothing to calm. `gentler` is the default, if it cost less than a tuned
    setting that went over the budget.
    """

    kind: Literal["tuned", "default", "keep", "still"]
    weight: float = 0.0
    dead_band: float = 0.0
    gain: Estimate | None = None
    loss: Estimate | None = None
    share_harmed: float = np.nan
    gentler: "Advice | None" = None

    @property
    def cost(self) -> float:
        return np.nan if self.loss is None else self.loss.value


class _WeeklyTrial(Trial):
    """A trial that lets news through, as the weekly step does."""

    def __init__(self, evidence: Evidence, model: str, study: Study) -> None:
        super().__init__(
            Evidence({model: evidence.forecasts[model]}, evidence.basis), study.sp
        )
        self._news, self._has_band = news_of(evidence, model), study.is_scaled
        self._tried = cache(super().totals)

    def totals(self, weight: float, dead_band: float) -> Floats:
        # Without a history all bands are one, and each weight is tried once.
        return self._tried(weight, dead_band * self._has_band)

    def _calm(self, weight: float, dead_band: float) -> Floats:
        band = dead_band * self._unit_band
        return calm_but_news(self._start, self.basis, self._news, weight, True, band)


def calmed(study: Study, model: str, weight: float, dead_band: float) -> Vintages:
    """What the weekly step would have published with this setting."""
    forecasts, basis = study.whole
    band: Floats | float = 0.0
    if dead_band:
        band = basis.layout.per_row(band_width(dead_band, basis.scale(1)))
    news = news_of(study.whole, model)
    values = calm_but_news(forecasts[model], basis, news, weight, True, band)
    return Vintages(basis, {model: values})


def compare(study: Study, vintages: Vintages) -> ParetoSelection | None:
    """The models' error and instability, or None if no model has both."""
    try:
        return pareto_select(vintages, *study.metrics) if study.has_actuals else None
    except ValueError:
        return None


def most_accurate(study: Study, overall: ParetoSelection) -> str:
    """The model with the least error: on the earlier origins, if there is a split."""
    if study.split is None:
        return overall.baseline
    forecasts, basis = study.split.earlier
    # A model that has since been retired has no overall score.
    rivals = overall.scores["accuracy"].dropna().index.tolist()
    return (
        compare(study, Vintages(basis, forecasts).select(rivals)) or overall
    ).baseline


def advise(study: Study, model: str, budget: float) -> Advice:
    """Find and test a setting for a model whose forecasts move."""
    default = VintageInterpolator()
    if (split := study.split) is not None:
        earlier, later = (_trial(e, model, study) for e in (split.earlier, split.later))
        if earlier is not None and later is not None and earlier.base[1].any():
            # In the two decimals that the reader will type.
            weight, band = earlier.choose(budget, CAUTION)
            setting = round(weight, 2), round(band * study.is_scaled, 2)
            if not any(setting):
                return Advice("keep")
            tuned = _tested("tuned", later, *setting)
            if tuned.cost > budget:
                usual = _tested("default", later, default.weight, 0.0)
                return replace(
                    tuned, gentler=usual if usual.cost < tuned.cost else None
                )
            return tuned

    trial = _trial(study.sample, model, study) if study.has_actuals else None
    if trial is not None and trial.base[1].any():
        return _tested("default", trial, default.weight, 0.0)
    before = totals(study.vintages.select(model)).moved
    after = totals(calmed(study, model, default.weight, 0.0)).moved
    return Advice("default", default.weight, gain=Estimate(1 - after / before))


def _trial(evidence: Evidence, model: str, study: Study) -> Trial | None:
    trial = _WeeklyTrial(evidence, model, study)
    return trial if trial.judge.usable.any() else None


def _tested(
    kind: Literal["tuned", "default"], trial: Trial, weight: float, dead_band: float
) -> Advice:
    report = trial.report(weight, dead_band)
    columns = (
        ["measured", "lower", "upper"] if trial.judge.can_compare else ["measured"]
    )
    gain, loss, harmed = (
        Estimate(*report.loc[row, columns])
        for row in ("stability_gain", "accuracy_loss", "share_harmed")
    )
    return Advice(kind, weight, dead_band, gain, loss, harmed.value)
