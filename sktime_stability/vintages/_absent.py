"""Periods that a history leaves out, as exports of sales do with their zeros."""

import numpy as np

from sktime_stability._kernels import runs
from sktime_stability.vintages._basis import Basis


def check_no_absent_periods(basis: Basis) -> None:
    """Refuse an item's target that has no actual and no row, although it is past.

    It is past if the item has a later row, or if the item has an origin and any series
    a row that are no earlier. An item with no actual at all is reported elsewhere.
    """
    history, layout = basis.history, basis.layout
    if history is None or not (unknown := np.isnan(basis.actual)).any():
        return
    rows, series = np.flatnonzero(unknown), layout.series[layout.is_last]
    run = runs.run_of(rows, layout.series_rows)
    own, target = series[run], layout.target[rows]
    after = history.end_at(own, target)
    has_row = after > history.end_at(own, target - 1)
    reached = np.minimum(layout.origin[layout.is_last], history.time.max())
    is_past = (after < history.starts[own + 1]) | (target <= reached[run])
    has_actuals = np.bincount(run, minlength=len(series)) < np.diff(layout.series_rows)
    absent = ~has_row & is_past & has_actuals[run] & basis.tree.is_item[own]
    if absent.any():
        raise ValueError(
            f"The history has no row for {basis.describe(rows[absent.argmax()])}, so "
            "only some periods would count as demand. Give each period a row: with 0 if "
            "nothing was sold, and with NaN if it is unknown."
        )
