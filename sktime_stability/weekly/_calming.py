"""Interpolation against what was published, with news let through and near steps frozen."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints, Mask
from sktime_stability._kernels.interpolation import band_width
from sktime_stability._kernels.layout import Layout
from sktime_stability._kernels.quantiles import around, floored
from sktime_stability.files._roles import model_of
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._quantiles import bound_columns, checked
from sktime_stability.vintages._transforming import with_quantiles
from sktime_stability.weekly._arrivals import Arrivals
from sktime_stability.weekly._matching import Past
from sktime_stability.weekly._news import calm_but_news, passing


class Settings(NamedTuple):
    """The arguments of `stabilize` that say how much is held back."""

    weight: float
    method: str
    dead_band: float
    freeze: int


@dataclass(frozen=True, eq=False)
class Chain:
    """The vintages to calm, each series' after the one that it last published.

    `source` is each row's place among the arrivals, or -1 if it is published.
    `issued` is filled in from origin to origin. `news` is each model's rows that pass.
    """

    basis: Basis
    source: Ints
    raw: dict[str, Floats]
    issued: dict[str, Floats]
    news: dict[str, Mask]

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
        history = None if new.basis.history is None else new.basis.known[0]
        basis = Basis(new.basis.keys, layout, new.basis.clock, history)
        flagged = joined(np.zeros(shift, dtype=bool), new.news)
        models = [name for name in raw if name == model_of(name)]
        news = {model: passing(flagged, raw[model], basis) for model in models}
        return cls(basis, np.maximum(rows - shift, -1), raw, issued, news)


def calm(chain: Chain, settings: Settings) -> Mask:
    """Fill in what the chain issues. Returns which rows were frozen."""
    layout = chain.basis.layout
    frozen, linked = np.zeros(layout.n_rows, dtype=bool), layout.earlier() >= 0
    if len(layout.series) > len(layout.series_starts) - 1 and not linked.any():
        warn(
            "Nothing was calmed, because no forecast shares a date with the one before "
            "it. Runs must be closer together than the horizon is long, and forecast "
            "the same calendar, such as weeks that end on the same day."
        )
    has_news = any(news.any() for news in chain.news.values())
    for vintages in _rounds(chain, one_by_one=settings.freeze > 0 or has_news):
        low, high = layout.starts[vintages], layout.starts[vintages + 1]
        rows = runs.ranges(low, high)
        if not linked[rows].any():
            continue
        _interpolate(chain, vintages, settings)
        if settings.freeze:
            near = rows[runs.ranks(runs.starts_of(high - low)) < settings.freeze]
            for model in chain.news:
                frozen[_freeze(chain, model, rows, near)] = True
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


def _interpolate(chain: Chain, vintages: Ints, settings: Settings) -> None:
    layout, full = chain.basis.layout, settings.method == "full"
    is_new = np.zeros(len(layout.series), dtype=bool)
    is_new[vintages] = True
    wanted = np.flatnonzero(is_new | np.roll(is_new, -1) & ~layout.is_last)
    basis, rows = chain.basis.take(wanted)
    band: Floats | float = 0.0
    if settings.dead_band:
        band = basis.layout.per_row(band_width(settings.dead_band, basis.scale(1)))

    def revise(forecasts: Mapping[str, Floats], basis: Basis) -> dict[str, Floats]:
        return {
            m: calm_but_news(x, basis, chain.news[m][rows], settings.weight, full, band)
            for m, x in forecasts.items()
        }

    # Rows not yet calmed still hold their raw values.
    values = {k: v[rows] for k, v in (chain.issued if full else chain.raw).items()}
    bounds = {m: own for m in chain.news if (own := bound_columns(values, m))}
    quantiles = {}
    for model, own in bounds.items():
        table = np.column_stack([values[name] for name in own.values()])
        quantiles[model] = checked(np.array(list(own)), table, basis, model)
    points = {model: values[model] for model in chain.news}
    result, quantiles = with_quantiles(revise, points, quantiles, basis)
    for model, own in bounds.items():
        result |= zip(own.values(), quantiles[model].values.T, strict=True)
    changed = basis.layout.per_row(is_new[wanted])
    for name, issued in chain.issued.items():
        issued[rows[changed]] = result[name][changed]


def _freeze(chain: Chain, model: str, rows: Ints, near: Ints) -> Ints:
    """Freeze one model's near rows, unless they are news. Returns those that it froze."""
    raw, issued, news = chain.raw, chain.issued, chain.news[model]
    point, bounds = issued[model], bound_columns(raw, model).values()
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

    if chain.basis.totals is not None:
        sums = chain.basis.totals.coherent(raw[model])
        totals = np.intersect1d(sums.rows, rows[~news[rows]])
        added = sums.add_up(point)[totals]
        for name in bounds:
            issued[name][totals] += added - point[totals]
        point[totals] = added
    return near
