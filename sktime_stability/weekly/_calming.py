"""Interpolation against what was published, with news let through and near steps frozen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability._kernels.layout import Layout
from sktime_stability._kernels.quantiles import around, floored
from sktime_stability.files._roles import Roles, model_of
from sktime_stability.transformations import VintageInterpolator
from sktime_stability.vintages._basis import Basis
from sktime_stability.weekly._arrivals import Arrivals, as_vintages
from sktime_stability.weekly._matching import Past
from sktime_stability.weekly._news import with_items


@dataclass(frozen=True, eq=False)
class Chain:
    """The vintages to calm, each series' after the one that it last published.

    `source` is each row's place among the arrivals, or -1 if it is published.
    `issued` is filled in from origin to origin.
    """

    basis: Basis
    source: Ints
    raw: dict[str, Floats]
    issued: dict[str, Floats]
    news: Mask

    @classmethod
    def link(cls, new: Arrivals, past: Past | None, vintages: Ints) -> "Chain":
        """Chain these of the arrivals' vintages, which are in rising order."""
        own = new.basis.layout
        old, earlier = own, vintages[:0]
        if past is not None:
            old, series = past.layout, own.series[vintages]
            first = vintages[np.append(True, series[1:] != series[:-1])]
            low, high = past.span(own.series[first])
            after = runs.search(old.origin, low, high, own.origin[first])
            earlier = after[after > low] - 1

        def both(of_old: np.ndarray, of_new: np.ndarray) -> np.ndarray:
            return np.concatenate([of_old[earlier], of_new[vintages]])

        # Rows are counted through the published ones first, and then the arrivals.
        shift = old.n_rows
        order = np.argsort(both(old.series, own.series), kind="stable")
        low = both(old.starts, own.starts + shift)[order]
        high = both(old.starts[1:], own.starts[1:] + shift)[order]
        rows = runs.ranges(low, high)

        def joined(of_old: np.ndarray, of_new: np.ndarray) -> np.ndarray:
            return np.concatenate([of_old, of_new])[rows]

        layout = Layout(
            both(old.series, own.series)[order],
            both(old.origin, own.origin)[order],
            runs.starts_of(high - low),
            joined(old.target, own.target),
        )
        raw, issued = {}, {}
        for name, values in new.raw.items():
            issued[name] = joined(past.issued[name] if past else values, values)
            known = joined(past.raw[name] if past else values, values)
            raw[name] = np.where(np.isnan(known), issued[name], known)
        news = joined(np.zeros(shift, dtype=bool), new.news)
        basis = Basis(new.basis.keys, layout, new.basis.clock)
        return cls(basis, np.maximum(rows - shift, -1), raw, issued, news)

    @property
    def models(self) -> list[str]:
        return [name for name in self.raw if name == model_of(name)]

    def bounds(self, model: str) -> list[str]:
        """The columns of a model's intervals."""
        return [name for name in self.raw if name != model and model_of(name) == model]


def calm(
    chain: Chain,
    interpolator: VintageInterpolator,
    freeze: int,
    history: Any,
    roles: Roles,
) -> Mask:
    """Fill in what the chain issues. Returns which rows were frozen."""
    layout = chain.basis.layout
    frozen, linked = np.zeros(layout.n_rows, dtype=bool), layout.earlier() >= 0
    if len(layout.series) > len(layout.series_starts) - 1 and not linked.any():
        warn(
            "Nothing was calmed, because no forecast shares a date with the one before "
            "it. Runs must be closer together than the horizon is long, and forecast "
            "the same calendar, such as weeks that end on the same day."
        )
    has_overrides = bool(freeze or chain.news.any())
    for vintages in _rounds(chain, has_overrides):
        low, high = layout.starts[vintages], layout.starts[vintages + 1]
        rows = runs.ranges(low, high)
        if not linked[rows].any():
            continue
        _interpolate(chain, vintages, interpolator, history, roles)
        if has_overrides:
            near = rows[runs.ranks(runs.starts_of(high - low)) < freeze]
            for model in chain.models:
                frozen[_override(chain, model, rows, near)] = True
    return frozen


def _rounds(chain: Chain, one_by_one: bool) -> Iterator[Ints]:
    """Vintages that can be calmed together. An override must come before what follows it."""
    layout = chain.basis.layout
    todo = np.flatnonzero(chain.source[layout.starts[:-1]] >= 0)
    turn = np.zeros(len(todo), dtype=np.int64)
    if one_by_one and chain.basis.totals is not None:  # a total goes with its items
        turn = layout.origin[todo]
    elif one_by_one:
        turn = runs.ranks(runs.starts_where(np.diff(layout.series[todo]) > 0))
    for one in np.unique(turn):
        yield todo[turn == one]


def _interpolate(
    chain: Chain,
    vintages: Ints,
    interpolator: VintageInterpolator,
    history: Any,
    roles: Roles,
) -> None:
    layout = chain.basis.layout
    follows = (vintages > 0) & (layout.series[vintages - 1] == layout.series[vintages])
    wanted = np.union1d(vintages, vintages[follows] - 1)
    basis, rows = chain.basis.take(wanted)
    own, decode = basis.layout, basis.clock.decode
    is_new = own.per_row(np.isin(wanted, vintages))
    series = own.per_row(own.series)
    table = {
        name: basis.keys.get_level_values(level).take(series)
        for level, name in enumerate(roles.ids)
    }
    table[roles.origin] = decode(own.per_row(own.origin))
    table[roles.target] = decode(own.target)
    table[roles.actual] = np.full(len(rows), np.nan)
    # Rows not yet calmed still hold their raw values.
    values = chain.issued if interpolator.method == "full" else chain.raw
    table |= {name: column[rows] for name, column in values.items()}
    vintages_ = as_vintages(
        pd.DataFrame(table, copy=False), history, roles, chain.models
    )
    result = vintages_.transform(interpolator).to_frame()
    for name, issued in chain.issued.items():
        issued[rows[is_new]] = result[name].to_numpy(float)[is_new]


def _override(chain: Chain, model: str, rows: Ints, near: Ints) -> Ints:
    """Let one model's news through in these rows, and freeze. Returns the frozen rows."""
    raw, issued, bounds = chain.raw, chain.issued, chain.bounds(model)
    point, news, sums = issued[model], chain.news, chain.basis.totals
    if sums is not None:
        sums = sums.coherent(raw[model])
        news = with_items(news, sums)

    earlier = chain.basis.layout.earlier()
    near = near[~news[near] & ~np.isnan(runs.take(point, earlier[near]))]
    point[near] = point[earlier[near]]
    # Old bounds beside new ones could cross, so without all the old, take the new widths.
    is_whole = np.logical_and.reduce(
        [np.isnan(raw[b][near]) | ~np.isnan(issued[b][earlier[near]]) for b in bounds]
    )
    for name in bounds:
        source = np.column_stack([raw[model][near], raw[name][near]])
        moved = floored(around(point[near], source), source)[:, 1]
        issued[name][near] = np.where(is_whole, issued[name][earlier[near]], moved)

    passing = rows[news[rows]]
    for name in (model, *bounds):
        issued[name][passing] = raw[name][passing]

    if sums is not None:
        totals = np.setdiff1d(np.intersect1d(sums.rows, rows), passing)
        added = sums.add_up(point)[totals]
        for name in bounds:
            issued[name][totals] += added - point[totals]
        point[totals] = added
    return near
