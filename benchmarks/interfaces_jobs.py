"""What is timed, and the data that it is timed on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sktime.split import ExpandingGreedySplitter

from sktime_stability import Vintages
from sktime_stability.datasets import make_sparse_demand
from sktime_stability.performance_metrics import MeanAbsoluteScaledChange

FH = [1, 2, 3, 4]
N_FOLDS = 4
CV = ExpandingGreedySplitter(test_size=len(FH), folds=N_FOLDS, step_length=1)
IDS = ["shop", "item"]
_N_PERIODS, _N_STORED_ORIGINS = 60, 13


class Work(NamedTuple):
    """A call to time. With `prepare`, each run gets a new argument, made off the clock."""

    run: Callable[..., Any]
    prepare: Callable[[], Any] | None = None


class Job(NamedTuple):
    """A public name through one interface. Its yardstick is the sum of some other work."""

    name: str
    way: str
    work: Work
    yardstick: list[Work]


class Family(NamedTuple):
    """Jobs with one kind of yardstick, and the numbers of series to time them at."""

    name: str
    yardstick: str
    jobs: Callable[["World"], Any]
    sizes: tuple[int, int]


@dataclass(frozen=True)
class World:
    """Sparse daily sales of `n_series` items, stored forecasts of them, and a folder."""

    n_series: int
    folder: Path

    @cached_property
    def y(self) -> pd.DataFrame:
        """The sales, indexed for sktime."""
        n_shops = max(round(self.n_series**0.5 / 3), 2)
        n_shops = next(n for n in range(n_shops, 0, -1) if self.n_series % n == 0)
        return make_sparse_demand(
            n_shops, self.n_series // n_shops, _N_PERIODS, random_state=7
        )

    @cached_property
    def sales(self) -> pd.DataFrame:
        """The sales, as a long table."""
        return self.y.reset_index()

    @cached_property
    def table(self) -> pd.DataFrame:
        """Models a, b and c at 13 origins: the mean so far, with noise and intervals."""
        return _forecasts(self.sales)

    def vintages(self) -> Vintages:
        """The table, read anew, so that no job finds the work of an earlier one."""
        return Vintages.from_frame(self.table, self.sales, id_col=IDS)

    def with_totals(self) -> Vintages:
        """The same, with forecasts of the grand total."""
        return Vintages.from_frame(*self._with_totals, id_col=IDS)

    @cached_property
    def _with_totals(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        total = self.sales.groupby("ds", as_index=False)["y"].sum()
        sales = pd.concat([self.sales, total.assign(shop="__total", item="__total")])
        return _forecasts(sales), sales

    @cached_property
    def change_metric(self) -> list[Work]:
        """The yardstick for what is done to stored forecasts."""
        metric = MeanAbsoluteScaledChange()
        return [Work(lambda vintages: vintages.score(metric), self.vintages)]


def _forecasts(sales: pd.DataFrame) -> pd.DataFrame:
    rng, shape = np.random.default_rng(1), (len(sales) // _N_PERIODS, _N_STORED_ORIGINS)
    series, origin, step = np.indices((*shape, len(FH))).reshape(3, -1)
    last = (series + 1) * _N_PERIODS - len(FH) - _N_STORED_ORIGINS + origin
    table = sales.iloc[last + step + 1].reset_index(drop=True)
    table["cutoff"] = sales["ds"].array[last]
    seen = sales["y"].to_numpy().reshape(-1, _N_PERIODS).cumsum(axis=1).ravel()
    mean = seen[last] / (last % _N_PERIODS + 1) + 0.1
    for model in "abc":
        table[model] = mean * rng.gamma(20, 0.05, len(table))
        width = rng.uniform(0.3, 0.9, len(table))
        table[f"{model}-lo-80"] = table[model] * (1 - width)
        table[f"{model}-hi-80"] = table[model] * (1 + width)
    return table
