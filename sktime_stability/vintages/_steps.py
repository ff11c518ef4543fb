"""How many steps lie between an origin and its target."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sktime_stability._kernels.arrays import Ints
from sktime_stability._kernels.layout import Layout
from sktime_stability.vintages._clock import Clock
from sktime_stability.vintages._panel import Panel


def horizons(layout: Layout, clock: Clock, history: Panel | None) -> Ints:
    """Steps ahead of each row, at the spacing that targets and history share."""
    observed = [layout.target] + ([] if history is None else [history.time])
    count = _counter(clock, pd.unique(np.concatenate(observed)))
    target = count(layout.target)
    gaps = [_gaps(target, layout.starts)]
    gaps.append(_gaps(target[layout.starts[:-1]], layout.series_starts))
    if history is not None:
        gaps.append(_gaps(count(history.time), history.starts))
    lead = target - layout.per_row(count(layout.origin))
    if isinstance(clock.dtype, pd.PeriodDtype):
        step = clock.decode(layout.target[:1]).freq.n
    elif clock.dtype.kind != "M" and history is None:
        step = 1
    else:
        step = np.gcd.reduce(np.concatenate(gaps)) or np.gcd.reduce(lead)
    # An origin between two dates of the calendar belongs to the earlier one.
    return -(-lead // max(step, 1))


def _gaps(counts: Ints, starts: Ints) -> Ints:
    gaps = np.diff(counts, prepend=counts[:1])
    gaps[starts[:-1][starts[:-1] < len(gaps)]] = 0
    return pd.unique(gaps)


def _counter(clock: Clock, observed: Ints) -> Callable[[Ints], Ints]:
    """Map ticks to months, working days or days, where the calendar runs in those."""
    if clock.dtype.kind != "M":
        return lambda ticks: ticks
    calendar = clock.decode(observed).tz_localize(None)
    if (calendar - calendar.normalize()).nunique() > 1:
        return lambda ticks: ticks

    def count(ticks: Ints) -> Ints:
        codes, distinct = pd.factorize(ticks)
        dates = clock.decode(distinct).tz_localize(None)
        days = dates.to_numpy().astype("M8[D]")
        months = days.astype("M8[M]").astype(np.int64)
        if calendar.is_month_end.all():
            return (months - ~dates.is_month_end)[codes]
        if calendar.day.nunique() == 1:
            return (months - (dates.day < calendar.day[0]))[codes]
        if (calendar.day_of_week < 5).all():
            return np.busday_count("1970-01-01", days + 1)[codes]
        return days.astype(np.int64)[codes]

    return count
