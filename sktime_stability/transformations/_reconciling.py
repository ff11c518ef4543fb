"""Reconciliation of whole vintages.

It works on the items' rows alone. Beside the items' own forecasts, it gets for each
depth each item's even share of its group's total, or NaN if it takes no part. Shares
add up to the right total, whichever items are live at an origin.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from sktime_stability._checks import check_choice, check_number, warn
from sktime_stability._kernels import reconciliation, runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask, points_of
from sktime_stability._kernels.quantiles import around, floored
from sktime_stability.transformations._learning import (
    Evidence,
    Reading,
    Turns,
    blank_like,
    follow,
)
from sktime_stability.transformations._mint import Errors
from sktime_stability.transformations._strength import choose_strength
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._hierarchy import Tree, pools

ITEMS = "items"
METHODS = ["forecast_proportions", "historical_proportions", "mint"]


def check_reconciliation(method: str, strength: float | str) -> None:
    """Check the settings that the forecaster and the transformer share."""
    check_choice("method", method, METHODS)
    if isinstance(strength, str):
        check_choice("strength, if not a number,", strength, ["auto"])
    else:
        check_number("strength", strength, 0, 1)


@dataclass(frozen=True, eq=False)
class Learned:
    """The strength in force, and the errors that MinT weighs forecasts by."""

    strength: float
    errors: Errors | None = None


@dataclass(frozen=True)
class Reconciler:
    """Reconciles items with the totals at `depths`, named as in `total_names`."""

    method: str
    depths: tuple[int, ...]
    strength: float | str
    n_origins: int

    needs_every_part = True

    @classmethod
    def plan(
        cls, tree: Tree, method: str, level: object, strength: float | str, n: int
    ) -> "Reconciler":
        """The one for these settings and series."""
        depths = [tree.depth_of(level)]
        if method == "mint":
            depths = list(range(tree.keys.nlevels if level is None else depths[0] + 1))
        return cls(method, tuple(depths), strength, n)

    @property
    def learns(self) -> bool:
        return self.method == "mint" or self.strength == "auto"

    @property
    def reads(self) -> Reading:
        """A total goes wrong suddenly, as after a holiday, and that must show at once."""
        return "recent" if self.strength == "auto" else "latest"

    @property
    def total_names(self) -> dict[str, int]:
        return {f"total {depth}": depth for depth in self.depths}

    @property
    def untaught(self) -> Learned:
        """The settings while there is nothing to learn from."""
        return Learned(0.0 if isinstance(self.strength, str) else self.strength)

    def learn(
        self, evidence: Evidence | None, before: Learned | None
    ) -> Learned | None:
        """New settings, given those of the origin before; None if it has no evidence."""
        if evidence is None:
            return before
        errors = Errors.of(evidence) if self.method == "mint" else None
        if errors is not None and not errors.knows_a_total:
            return before
        if not isinstance(self.strength, str):
            return Learned(self.strength, errors)
        full = self._tried(evidence, errors)
        old = None if before is None else before.strength
        base = np.where(
            self.takes_part(evidence.forecasts), evidence.forecasts[ITEMS], np.nan
        )
        strength = choose_strength(base, full, evidence.basis, old)
        return before if strength is None else Learned(strength, errors)

    def _tried(self, evidence: Evidence, errors: Errors | None) -> Floats:
        """The evidence, reconciled in full. MinT does not see the errors that it is to mend."""
        if errors is None:
            return self._in_full(*evidence, None)
        layout = evidence.basis.layout
        full = np.empty(layout.n_rows)
        for origin in np.unique(layout.origin):
            basis, rows = evidence.basis.take(np.flatnonzero(layout.origin == origin))
            own = {name: values[rows] for name, values in evidence.forecasts.items()}
            full[rows] = self._in_full(own, basis, errors.without(basis.layout.target))
        return full

    def revise(
        self, forecasts: Mapping[str, Floats], basis: Basis
    ) -> dict[str, Floats]:
        """Reconcile every vintage, learning only from what came before each."""
        return {ITEMS: self.revise_from(forecasts, basis, Turns.all(basis))}

    def revise_from(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Floats:
        """Reconcile the live vintages, each with the settings learned by its origin."""
        if not self.check_shared(forecasts) or not self.learns:
            return self.apply(forecasts, basis, self.untaught)
        result, taught = blank_like([forecasts[ITEMS]]), False
        for vintages, learned in follow(self, forecasts, basis, turns):
            now, rows = basis.take(vintages)
            own = {name: values[rows] for name, values in forecasts.items()}
            result[rows] = self.apply(own, now, learned or self.untaught)
            taught |= learned is not None
        if not taught:
            self.warn_untaught()
        return result

    def takes_part(self, forecasts: Mapping[str, Floats]) -> Mask:
        """Whether each row has a share of any total."""
        return np.logical_or.reduce(
            [~np.isnan(forecasts[name]) for name in self.total_names]
        )

    def check_shared(self, forecasts: Mapping[str, Floats]) -> bool:
        """Whether any item has a total. It warns if none has."""
        if not (shared := bool(self.takes_part(forecasts).any())):
            warn(
                "Reconciliation changes nothing, because no two items share a total with a "
                "forecast. It needs several series that end together, and in a backtest a "
                "cv that cuts them at one date, as ExpandingGreedySplitter does."
            )
        return shared

    def warn_untaught(self) -> None:
        warn(
            "Reconciliation leaves the items as they are, because MinT and "
            "strength='auto' learn from earlier origins and their actuals, and "
            "there are too few at which the models work. Give it "
            "more history or origins, or a fixed strength with "
            "method='forecast_proportions'."
        )

    def apply(
        self, forecasts: Mapping[str, Floats], basis: Basis, learned: Learned
    ) -> Floats:
        """Blend the items with their reconciled form, and sum them into any totals.

        Quantiles move with their point forecast.
        """
        points = {name: points_of(values) for name, values in forecasts.items()}
        given, result = forecasts[ITEMS], points[ITEMS].copy()
        if learned.strength:
            full = self._in_full(points, basis, learned.errors)
            result = (1 - learned.strength) * result + learned.strength * full
        if basis.totals is not None:
            result = basis.totals.add_up(result)
        if given.ndim == 1:
            return result
        moved = around(result, given)
        plain = basis.layout.per_row(basis.never_negative)[:, None]
        return np.where(plain, floored(moved, given), moved)

    def _in_full(
        self, forecasts: Mapping[str, Floats], basis: Basis, errors: Errors | None
    ) -> Floats:
        usual = cache(lambda: _usual(basis, self.method))
        base = forecasts[ITEMS]
        if np.isnan(base).any():  # the others must not get a missing item's share
            base = np.where(np.isnan(base), usual(), base)
        even = {name: forecasts[name] for name in self.total_names}
        takes_part = self.takes_part(forecasts)
        pool = pools(basis.layout, basis.tree.groups(self.depths[0]))
        # The rows that take no part each get a pool of their own, which is balanced.
        pool[~takes_part] = pool.max() + 1 + np.arange((~takes_part).sum())
        if self.method != "mint":
            (shares,) = even.values()
            total: np.ndarray = np.bincount(pool, np.nan_to_num(shares))
            start = base if self.method == "forecast_proportions" else usual()
            full = reconciliation.share_out(start, total, pool, usual)
        elif errors is None:
            return base
        else:
            full = errors.reconcile(base, even, self.total_names, basis)
        if (full < 0).any():
            plain = _never_negative(base, pool, basis)
            full = np.where(plain, reconciliation.without_negatives(full, pool), full)
        return np.where(takes_part, full, base)


def _usual(basis: Basis, method: str) -> Floats:
    """The mean of each row's series up to its origin; 0 if it has no history."""
    if basis.history is None:
        if method == "historical_proportions":
            raise ValueError(
                "Historical proportions need each item's past values. Pass history=... "
                "to Vintages.from_frame, and transform that."
            )
        return np.zeros(basis.layout.n_rows)
    history, low, high = basis.known
    return basis.layout.per_row(runs.range_means(history.values[:, 0], low, high))


def _never_negative(base: Floats, pool: Ints, basis: Basis) -> Mask:
    """Whether no item in a row's pool is forecast below 0, or has ever been."""
    signed = (base < 0) | ~basis.layout.per_row(basis.never_negative)
    return (np.bincount(pool, signed) == 0)[pool]
