"""The simulations of decisions, against loops over the series, from the same tables.

The loops know that all series have the same 52 origins, 6 steps and no gaps.
"""

from bisect import insort
from collections import deque
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.decisions import LEAD_TIME, moving_means
from benchmarks.measuring import check_equal, measure, report
from sktime_stability import Vintages
from sktime_stability.decisions import newsvendor, simulate_inventory

BOUNDS = ["mean-hi-40", "mean-hi-60", "mean-hi-80"]


def _each(table: pd.DataFrame, history: pd.DataFrame, columns: list[str]) -> Iterator:
    """Each series' forecasts by origin, step and column, and its demand."""
    values, y = table[columns].to_numpy(), history["y"].to_numpy()
    past = history.groupby("unique_id").indices
    for name, rows in table.groupby("unique_id").indices.items():
        yield values[rows].reshape(52, 6, -1), y[past[name]]


def _stock_in_a_loop(table: pd.DataFrame, history: pd.DataFrame) -> list[float]:
    """Each series' scaled stock on hand at 90% service."""
    series, pool = [], []
    for forecast, y in _each(table, history, ["mean"]):
        total, changes = forecast[:, :3, 0].sum(axis=1), np.abs(np.diff(y))
        errors = np.convolve(y[29:], np.ones(3), "valid")[:52] - total
        scale, square = (
            np.cumsum(changes**p)[27:79] / np.arange(28, 80) for p in (1, 2)
        )
        pool.append(errors / np.where(scale > 0, scale, np.nan))
        series.append([v.tolist() for v in (total, errors, scale, square, y[29:])])
    scaled, z, stocks = np.array(pool), norm.ppf(0.9), []
    pooled = {
        o: np.nanquantile(scaled[:, : o - 2], 0.9, method="weibull")
        for o in range(3, 12)
    }
    for total, errors, scale, square, y in series:
        known, levels = [], []
        for o in range(52):
            if o >= 3:
                insort(known, errors[o - 3])
            if len(known) >= 10:
                low, share = divmod(0.9 * (len(known) + 1) - 1, 1)
                a, b = known[int(low) : int(low) + 2]
                margin = a + share * (b - a)
            elif known and scale[o] > 0:
                margin = float(pooled[o]) * scale[o]
            else:
                variance = (3 * square[o] + sum(e * e for e in known)) / (
                    len(known) + 1
                )
                margin = float(z) * variance**0.5
            levels.append(max(total[o] + margin, 0))
        stock, due, ends = levels[0], deque([0.0] * LEAD_TIME), []
        for level, wanted in zip([*levels, 0, 0], y, strict=False):
            due.append(max(level - stock - sum(due), 0))
            stock = max(stock + due.popleft() - wanted, 0)
            ends.append(stock)
        stocks.append(sum(ends[2:]) / (sum(y[2:54]) or np.nan))
    return stocks


def _profit_in_a_loop(table: pd.DataFrame, history: pd.DataFrame) -> list[float]:
    """Each series' mean profit, from its quantiles at 0.7, 0.8 and 0.9."""
    profits = []
    for quantiles, past in _each(table, history, BOUNDS):
        order, spent, y = {}, 0.0, past[29:].tolist()
        for origin, vintage in enumerate(quantiles.tolist()):
            for target, (low, first, high) in enumerate(vintage, origin):
                if (old := order.get(target)) is None:
                    order[target] = first
                else:
                    order[target] = min(max(old, low), high)
                    spent += abs(order[target] - old)
        gains = [10 * min(q, y[target]) - 2 * q for target, q in order.items()]
        profits.append((sum(gains) - spent) / len(gains))
    return profits


def speed(n_series: int = 10_000) -> None:
    """Time both simulations, reading the tables included."""
    table, history = moving_means(n_series)
    wide = table.assign(
        **{c: table["mean"] * k for c, k in zip(BOUNDS, [1.2, 1.5, 2], strict=True)}
    )
    size, peer = f"{n_series:,} series", "A loop over series"

    def stock() -> pd.DataFrame:
        return simulate_inventory(
            Vintages.from_frame(table, history), 0.9, LEAD_TIME, by="series"
        )

    def profit(forecasts: pd.DataFrame) -> pd.DataFrame:
        vintages = Vintages.from_frame(forecasts, history)
        return newsvendor(vintages, 10, 2, premium=1, fee=1, by="series")

    ours, loop = measure(stock, 3), measure(lambda: _stock_in_a_loop(table, history), 3)
    sells = ~np.isnan(loop.result)
    check_equal(
        ours.result["stock_on_hand"][sells] + 1, np.array(loop.result)[sells] + 1
    )
    report(f"Inventory, {size}", peer, loop, ours)
    ours, loop = (
        measure(lambda: profit(wide), 3),
        measure(lambda: _profit_in_a_loop(wide, history), 3),
    )
    check_equal(ours.result["profit"] + 100, np.array(loop.result) + 100)
    report(f"Newsvendor, {size}", peer, loop, ours)
    report(
        "Newsvendor on past errors",
        "On given quantiles",
        ours,
        measure(lambda: profit(table), 3),
    )
