"""Seeded inputs, and the decisions on them as plain loops over integer time."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.stats import norm

from tests.data import KEYS


def shop(seed, n_series=5, n_periods=70, gaps=(1,), horizon=6, missing=0.0):
    """A shuffled table and history, of series that differ in size, dates and origins."""
    rng, rows, past = np.random.default_rng(seed), [], []
    for number in range(n_series):
        name, rate = f"s{number}", 10.0 ** rng.uniform(-0.7, 3)
        start, end = rng.integers(0, 15), n_periods - rng.integers(0, 25)
        past += [(name, t, float(rng.poisson(rate))) for t in range(start, end)]
        origin = start + rng.integers(3, 9)
        while origin < end:
            for step in range(1, horizon + 1):
                rows.append((name, origin, origin + step, rate * rng.uniform(0.5, 1.5)))
            origin += rng.choice(gaps)
    table = pd.DataFrame(rows, columns=[*KEYS, "m"])
    table.loc[rng.random(len(table)) < missing, "m"] = np.nan
    history = pd.DataFrame(past, columns=["unique_id", "ds", "y"])
    return table.sample(frac=1, random_state=seed), history


class Planner:
    def __init__(self, table, history):
        self.forecast = table.set_index(KEYS)["m"].to_dict()
        self.demand = history.set_index(["unique_id", "ds"])["y"].to_dict()
        self.origins = {
            s: sorted(set(t["cutoff"])) for s, t in table.groupby("unique_id")
        }
        self.changes = {
            (s, o): np.diff(own["y"].to_numpy()[own["ds"].to_numpy() <= o])
            for s, own in history.groupby("unique_id")
            for o in self.origins[s]
        }
        self._errors = {}

    def total(self, series, origin, steps):
        return sum(
            self.forecast.get((series, origin, origin + h), np.nan) for h in steps
        )

    def errors(self, steps):
        if steps not in self._errors:
            self._errors[steps] = {
                (s, o): sum(self.demand.get((s, o + h), np.nan) for h in steps)
                - self.total(s, o, steps)
                for s, o in self.changes
            }
        return self._errors[steps]

    def margin(self, series, origin, steps, level, needed):
        known = {
            (s, o): e
            for (s, o), e in self.errors(steps).items()
            if o + steps[-1] <= origin and not np.isnan(e)
        }
        own = [e for (s, _), e in known.items() if s == series]
        if len(own) >= needed:
            return np.quantile(own, level, method="weibull"), "own"
        scale = {
            key: np.abs(self.changes[key]).mean() for key in [*known, (series, origin)]
        }
        pool = [e / scale[key] for key, e in known.items() if scale[key] > 0]
        if len(pool) >= needed and scale[series, origin] > 0:
            found = np.quantile(pool, level, method="weibull")
            return found * scale[series, origin], "pooled"
        guess = steps[-1] * np.mean(self.changes[series, origin] ** 2)
        return norm.ppf(level) * np.sqrt(np.mean([guess, *np.square(own)])), "normal"

    def reviews(self, series):
        gaps = [b - a for a, b in pairwise(self.origins[series])]
        return dict(zip(self.origins[series], [*gaps, min(gaps)], strict=True))

    def levels(self, level, lead_time, needed):
        found = {}
        for series in self.origins:
            for origin, review in self.reviews(series).items():
                steps = range(1, lead_time + review + 1)
                total = self.total(series, origin, steps)
                margin, source = self.margin(series, origin, steps, level, needed)
                found[series, origin] = (
                    (np.nan, "none")
                    if np.isnan(total)
                    else (max(total + margin, 0), source)
                )
        return found

    def simulate(self, series, levels, lead_time, warmup=0):
        """The four figures of one series, from its levels by origin."""
        first = min(o for o, level in levels.items() if not np.isnan(level))
        stock, level, due = levels[first], levels[first], Counter()
        counted = [o for o in sorted(levels)[warmup:] if not np.isnan(levels[o])]
        owner, orders, rows = {}, [], []
        for origin, review in self.reviews(series).items():
            owner |= {origin + lead_time + h: origin for h in range(1, review + 1)}
        for t in range(first + 1, max(owner) + 1):
            if t - 1 in levels and t - 1 != first:
                level = level if np.isnan(levels[t - 1]) else levels[t - 1]
                order = max(level - stock - sum(due.values()), 0)
                due[t + lead_time] += order
                orders += [order] if t - 1 in counted else []
            stock += due.pop(t, 0)
            demand = self.demand.get((series, t), 0)
            sold = min(stock, demand)
            stock -= sold
            if owner.get(t) in counted and (series, t) in self.demand:
                rows.append((owner[t], demand, stock, demand - sold))
        run = pd.DataFrame(rows, columns=["origin", "demand", "stock", "lost"])
        mean = run["demand"].mean()
        return [
            run["stock"].mean() / mean,
            run["lost"].mean() / mean,
            (run.groupby("origin")["lost"].sum() < 1e-9).mean(),
            np.var(orders) / mean**2,
        ]


def with_bounds(table, sd, model="m", widths=(80,)):
    """Add the intervals of a normal distribution around a model's forecasts."""
    for width in widths:
        reach = norm.ppf(0.5 + width / 200) * sd
        bounds = {"lo": table[model] - reach, "hi": table[model] + reach}
        table = table.assign(**{f"{model}-{k}-{width}": v for k, v in bounds.items()})
    return table


def with_total(table, history):
    """The same items, with the series that is their sum."""
    return [
        pd.concat(
            [
                own,
                own.groupby(keys, as_index=False)[name]
                .sum()
                .assign(unique_id="__total"),
            ]
        )
        for own, keys, name in [(table, KEYS[1:], "m"), (history, "ds", "y")]
    ]
