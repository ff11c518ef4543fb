"""Forecasters that blend each forecast with the previous one for its date."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats
from sktime_stability._kernels.interpolation import band_width, blend
from sktime_stability._kernels.layout import Layout
from sktime_stability.evaluation._models import check_forecaster
from sktime_stability.forecasting._base import DATA_TAGS, BaseStabilizer
from sktime_stability.forecasting._history import extend
from sktime_stability.forecasting._horizon import plain_horizon, steps_of
from sktime_stability.forecasting._record import Dated
from sktime_stability.forecasting._replay import replay
from sktime_stability.transformations._base import unsorted
from sktime_stability.vintages._hierarchy import Totals, Tree
from sktime_stability.vintages._panel import Panel, read_numbers


class BaseInterpolator(BaseStabilizer):
    """Interpolates its `forecaster` between origins, with the `_settings` given."""

    def __dynamic_tags__(self) -> None:
        check_forecaster(self.forecaster, "forecaster")
        self.clone_tags(self.forecaster, DATA_TAGS)

    def _settings(self) -> tuple[float, str, float]:
        """The weight, method and dead band."""
        raise NotImplementedError

    def _note(self, frame: pd.DataFrame, X: Any) -> None:
        """Take note of the model's own forecast, if there is anything to learn from it."""

    def _fit_parts(self, y: Any, X: Any) -> None:
        self.forecaster_ = self.forecaster.clone().fit(
            y, X=X, fh=plain_horizon(self.fh)
        )

    def _update_parts(self, y: Any, X: Any, update_params: bool) -> None:
        self.forecaster_.update(y, X=X, update_params=update_params)

    def _predict(self, fh: Any, X: Any) -> Any:
        forecast = self.forecaster_.predict(X=X)
        frame = pd.DataFrame(forecast)
        new, order = Panel.from_index(
            frame.index, read_numbers(frame, "y_pred"), "y_pred"
        )
        origins = self._history.origin_of(new.keys)
        totals = _totals(new, origins)
        old = self._previous(fh, X, new, origins)
        result = unsorted(
            self._blend(new.values, old, self._scale(new), totals), order, frame
        )

        record, is_full = self._record, self._settings()[1] == "full"
        record.previous = Dated(unsorted(old, order, frame), origins)
        record.issued = Dated((result if is_full else frame).copy(), origins)
        record.has_forecast = True
        self._note(frame, X)
        return result.iloc[:, 0].rename(forecast.name) if forecast.ndim == 1 else result

    def _blend(
        self, new: Floats, old: Floats, scale: Floats, totals: Totals | None
    ) -> Floats:
        weight, _, dead_band = self._settings()
        result = blend(new, old, weight, band_width(dead_band, scale))
        if totals is not None:
            for raw, calm in zip(new.T, result.T, strict=True):
                calm[:] = totals.coherent(raw).add_up(calm)
        return result

    def _scale(self, new: Panel) -> Floats:
        if not self._settings()[2]:
            return np.zeros(1)
        past = Panel.read(self._window, "y").on(new.keys, new.clock, "y")
        return runs.spread(past.one_step_scale(), new.starts)

    def _previous(self, fh: Any, X: Any, new: Panel, origins: pd.Series) -> Floats:
        """The forecast to blend with, at the rows of the new one."""
        record, what = self._record, "The previous forecast"
        old, unknown = (
            np.full_like(new.values, np.nan),
            np.ones(len(new.time), dtype=bool),
        )
        expected = False
        # A series that has moved on follows what was issued. One that has not keeps its P.
        for stored, relation in ((record.issued, "lt"), (record.previous, "eq")):
            if stored is None:
                continue
            applies = getattr(stored.origins.reindex(new.keys), relation)(origins)
            if (rows := runs.spread(applies.to_numpy(), new.starts)).any():
                kept = Panel.read(stored.frame, what).on(new.keys, new.clock, what)
                old[rows], unknown[rows] = kept.values_at(new)[rows], False
                expected |= not np.isnan(kept.values).all()
        if unknown.any() and record.earlier != ():
            old[unknown], expected = self._replay(fh, X, new)[unknown], True
        if expected and np.isnan(old).all():
            warn(
                f"{type(self).__name__} changes nothing, because the previous origin "
                "forecast none of these dates. Make fh reach further than the step "
                "between origins, and set step=... to that step."
            )
        return old

    def _replay(self, fh: Any, X: Any, new: Panel) -> Floats:
        y, past_X = self._history.known()
        X = None if past_X is None else extend(past_X, X)
        earlier = self._record.earlier or int(self.step)
        old = np.full_like(new.values, np.nan)
        totals = _totals(new, self._history.origin_of(new.keys))
        for values, scale in replay(
            self.forecaster, y, X, steps_of(fh, self.cutoff), new, earlier
        ):
            old = (
                self._blend(values, old, scale, totals)
                if self._settings()[1] == "full"
                else values
            )
        return old


def _totals(rows: Panel, origins: pd.Series) -> Totals | None:
    origin = rows.clock.encode(pd.Index(origins), "y")
    layout = Layout(np.arange(len(rows.keys)), origin, rows.starts, rows.time)
    return Totals.find(Tree(rows.keys), layout)
