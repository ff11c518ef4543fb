"""What a table lets the report measure, and its split into earlier and later origins."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from sktime.performance_metrics.forecasting import (
    MeanAbsoluteError,
    MeanAbsoluteScaledError,
)

from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability.performance_metrics import (
    MeanAbsoluteChange,
    MeanAbsoluteScaledChange,
)
from sktime_stability.transformations._judge import sample
from sktime_stability.transformations._learning import Evidence, gather
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._container import unpack, unpack_form
from sktime_stability.weekly._news import passing, read_news

EARLIER_SHARE = 0.6
# On each side of the split, of origins that revise an earlier one and have actuals.
FEWEST_ORIGINS = 2
MOST_TUNING_ORIGINS = 26


class Runs(NamedTuple):
    """How many origins there are, and the first and last."""

    n: int
    first: Any
    last: Any


class Split(NamedTuple):
    """Evidence that was known by one origin, and that on forecasts made from then on."""

    earlier: Evidence
    later: Evidence
    now: int
    earlier_runs: Runs
    later_runs: Runs


class _Masked(Basis):
    """Rows judged only on their stated actuals; without a history, in the data's units."""

    @cached_property
    def actual(self) -> Floats:
        return np.asarray(self.stated_actual)

    def scale(self, sp: int, power: int = 1) -> Floats:
        if self.history is None:
            return np.ones(len(self.layout.series))
        return super().scale(sp, power)


@dataclass(frozen=True, eq=False)
class Study:
    """Vintages, and what can be worked out from them."""

    vintages: Vintages
    asked_sp: int
    n_totals: int = 0
    news: Mapping[str, Mask] = field(default_factory=dict)

    @classmethod
    def of(cls, vintages: Vintages, sp: int, news_col: str = "news") -> "Study":
        """Study the items alone, since a hierarchy's totals would count them again."""
        basis, news = unpack(vintages)[1], _flagged(vintages, news_col)
        is_item = basis.tree.is_item[basis.layout.series]
        if is_item.all() or not is_item.any():
            return cls(vintages, sp, 0, news)
        n_totals = int((basis.layout.is_last & ~is_item).sum())
        items, rows = basis.take(np.flatnonzero(is_item))
        news = {model: own[rows] for model, own in news.items()}
        return cls(_on(vintages, items, rows), sp, n_totals, news)

    @property
    def basis(self) -> Basis:
        return unpack(self.vintages)[1]

    @cached_property
    def has_actuals(self) -> bool:
        return self.basis.has_actuals and not np.isnan(self.basis.actual).all()

    @cached_property
    def is_scaled(self) -> bool:
        """Whether there is a history that varies."""
        return self.basis.history is not None and bool((self.basis.scale(1) > 0).any())

    @cached_property
    def sp(self) -> int:
        """The seasonal period asked for, or 1 if it scales no series."""
        usable = self.is_scaled and (self.basis.scale(self.asked_sp) > 0).any()
        return self.asked_sp if usable else 1

    @property
    def metrics(self) -> tuple[Any, Any]:
        """Of accuracy and of stability."""
        if not self.is_scaled:
            return MeanAbsoluteError(), MeanAbsoluteChange()
        return MeanAbsoluteScaledError(sp=self.sp), MeanAbsoluteScaledChange(sp=self.sp)

    @cached_property
    def n_unscaled(self) -> int:
        """How many series the scaled measures leave out at some origin."""
        if not self.is_scaled:
            return 0
        return len(
            np.unique(self.basis.layout.series[~(self.basis.scale(self.sp) > 0)])
        )

    def runs(self, origins: Ints) -> Runs:
        """Describe these origins."""
        distinct = self.basis.clock.decode(np.unique(origins))
        return Runs(len(distinct), distinct[0], distinct[-1])

    @property
    def n_news(self) -> int:
        return int(np.any(list(self.news.values()), axis=0).sum())

    @cached_property
    def whole(self) -> Evidence:
        """All forecasts. Each model's news is one more column, so that it follows their rows."""
        news = {
            _news_column(name): own.astype(float) for name, own in self.news.items()
        }
        return Evidence({**unpack(self.vintages)[0], **news}, self.basis)

    @cached_property
    def sample(self) -> Evidence:
        """The series that settings are tried on. It needs actuals."""
        forecasts, basis = sample(self.whole)
        return Evidence(forecasts, self._masked(basis, True))

    def _masked(self, basis: Basis, judged: Mask | bool) -> Basis:
        """The same rows, of which only these keep their actuals."""
        parts = {f.name: getattr(basis, f.name) for f in fields(basis) if f.init}
        parts["history"] = basis.known[0] if self.is_scaled else None
        parts["stated_actual"] = np.where(judged, basis.actual, np.nan)
        return _Masked(**parts)

    def since(self, now: int, *each: Vintages) -> list[Vintages]:
        """Only the revisions and errors of forecasts made from `now` on."""
        layout = self.basis.layout
        later = layout.origin >= now
        revised_later = np.roll(later, -1) & ~layout.is_last
        basis, rows = self.basis.take(np.flatnonzero(later | revised_later))
        basis = self._masked(basis, layout.per_row(later)[rows])
        return [_on(own, basis, rows) for own in each]

    @cached_property
    def split(self) -> Split | None:
        """None if either side would have too few origins."""
        if not self.has_actuals:
            return None
        forecasts, basis = self.sample
        layout = basis.layout
        origins = np.sort(layout.origin[_can_judge(basis)])
        distinct = np.unique(origins)
        if len(distinct) < 2 * FEWEST_ORIGINS:
            return None
        now = origins[int(EARLIER_SHARE * len(origins))]
        now = int(np.clip(now, distinct[FEWEST_ORIGINS], distinct[-FEWEST_ORIGINS]))

        before = np.flatnonzero(layout.origin < now)
        earlier = gather(
            forecasts,
            self._masked(basis, layout.target <= now),
            layout.latest(before, MOST_TUNING_ORIGINS),
        )
        later = self._masked(basis, layout.per_row(layout.origin >= now))
        if earlier is None:
            return None
        tuned_on = earlier.basis.layout.origin
        if len(np.unique(tuned_on[_can_judge(earlier.basis)])) < FEWEST_ORIGINS:
            return None
        runs = self.runs(tuned_on), self.runs(distinct[distinct >= now])
        return Split(earlier, Evidence(forecasts, later), now, *runs)


def _flagged(vintages: Vintages, news_col: str) -> dict[str, Mask]:
    """Each model's rows that the weekly step would let through, if any are flagged."""
    if (others := unpack_form(vintages).others) is None:
        return {}
    flagged = read_news(nw.from_native(others, eager_only=True), news_col)
    if not flagged.any():
        return {}
    forecasts, basis = unpack(vintages)
    return {model: passing(flagged, x, basis) for model, x in forecasts.items()}


def _news_column(model: str) -> str:
    return f"__news {model}"


def news_of(evidence: Evidence, model: str) -> Mask | None:
    """A model's news among rows that come from `Study.whole`."""
    column = evidence.forecasts.get(_news_column(model))
    return None if column is None else column > 0


def _on(vintages: Vintages, basis: Basis, rows: Ints) -> Vintages:
    return Vintages(basis, {name: x[rows] for name, x in unpack(vintages)[0].items()})


def _can_judge(basis: Basis) -> Mask:
    """Whether each vintage revises a forecast whose actual is known."""
    layout = basis.layout
    useful = (layout.earlier() >= 0) & ~np.isnan(basis.actual)
    return np.logical_or.reduceat(useful, layout.starts[:-1])
