"""Forecasters that blend each forecast with the previous one for its date."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability._kernels.interpolation import band_width
from sktime_stability.evaluation._models import check_forecaster
from sktime_stability.evaluation._rolling import predict_levels
from sktime_stability.forecasting._base import DATA_TAGS, BaseStabilizer
from sktime_stability.forecasting._history import extend
from sktime_stability.forecasting._horizon import steps_of
from sktime_stability.forecasting._pair import Pair
from sktime_stability.forecasting._record import Dated, spread_frame
from sktime_stability.forecasting._replay import Seen, replay
from sktime_stability.transformations._base import unsorted
from sktime_stability.vintages._panel import Panel, read_numbers

# Always kept, so that the next origin can tell what was issued at any level.
_ANCHORS = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])
_NO_LEVELS = np.empty(0)


class BaseInterpolator(BaseStabilizer):
    """Interpolates its `forecaster` between origins, with the `_settings` given."""

    def __dynamic_tags__(self) -> None:
        check_forecaster(self.forecaster, "forecaster")
        self.clone_tags(self.forecaster, [*DATA_TAGS, "capability:pred_int"])

    def _settings(self) -> tuple[float, str, float]:
        """The weight, method and dead band."""
        raise NotImplementedError

    def _note(self, frame: pd.DataFrame, X: Any) -> None:
        """Take note of the model's own forecast, if there is anything to learn from it."""

    def _anticipated(self, values: Floats, seen: Seen) -> Floats:
        """What to blend in the place of the model's own values, by row and variable."""
        return values

    def _predict(self, fh: Any, X: Any) -> Any:
        forecast = self.forecaster_.predict(X=X)
        result = self._issue(pd.DataFrame(forecast), fh, X)[0]
        return result.iloc[:, 0].rename(forecast.name) if forecast.ndim == 1 else result

    def _issue(
        self, frame: pd.DataFrame, fh: Any, X: Any
    ) -> tuple[pd.DataFrame, Panel, Ints | None]:
        """Calm the model's forecast and record it. Also returns its sorted rows and their order."""
        new, order = Panel.from_index(
            frame.index, read_numbers(frame, "y_pred"), "y_pred"
        )
        origins = self._history.origin_of(new.keys)
        old, previous = self._previous(fh, X, new, origins)
        calm = self._blend(self._pair(new), self._seen(new), new.values, old)
        result = unsorted(calm, order, frame)

        record, is_full = self._record, self._settings()[1] == "full"
        record.previous = previous._replace(frame=unsorted(old, order, frame))
        issued = Dated((result if is_full else frame).copy(), origins)
        if record.issued is None or not record.issued.is_same(issued):
            record.issued = issued
        record.has_forecast = True
        self._note(frame, X)
        return result, new, order

    def _quantiles(
        self, fh: Any, X: Any, levels: Floats
    ) -> tuple[pd.DataFrame, Floats]:
        result, new, order = self._issue(
            pd.DataFrame(self.forecaster_.predict(X=X)), fh, X
        )
        record, index = self._record, new.index(result.index.names)
        issued, previous = record.issued, record.previous
        assert issued is not None
        assert previous is not None
        kept = np.unique(np.concatenate([levels, _ANCHORS, issued.levels]))
        if previous.replayed and not np.isin(kept, previous.levels).all():
            replayed = self._replay(fh, X, new, kept)
            # A model that draws at random replays another point than the one blended with.
            moved = replayed + (previous.table(new, _NO_LEVELS) - replayed[..., :1])
            record.previous = previous = previous._replace(
                spread=spread_frame(moved, kept, index)
            )

        own = Panel.read(
            predict_levels(self.forecaster_, X, kept), "The quantile forecast"
        )
        own_values = own.on(new.keys, new.clock, "The quantile forecast").values_at(new)
        raw = _table(np.hstack([new.values, own_values]), result.shape[1])
        blend = partial(
            self._blend,
            self._pair(new),
            self._seen(new),
            raw,
            previous.table(new, kept),
        )
        followed = blend() if self._settings()[1] == "full" else raw
        record.issued = issued._replace(spread=spread_frame(followed, kept, index))
        calm = blend(floor=True)[..., 1 + np.searchsorted(kept, levels)]
        return result, calm if order is None else calm[np.argsort(order)]

    def _blend(
        self, pair: Pair, seen: Seen, new: Floats, old: Floats, floor: bool = False
    ) -> Floats:
        weight, _, dead_band = self._settings()
        band = band_width(dead_band, seen.scale) if dead_band else np.zeros(1)
        return pair.blend(self._anticipated(new, seen), old, weight, band, floor)

    def _pair(self, rows: Panel) -> Pair:
        return Pair(rows, self._history.origin_of(rows.keys))

    def _seen(self, rows: Panel) -> Seen:
        past = Panel.read(self._window, "y").on(rows.keys, rows.clock, "y")
        return Seen(rows, past, past.starts[:-1], past.starts[1:])

    def _previous(
        self, fh: Any, X: Any, new: Panel, origins: pd.Series
    ) -> tuple[Floats, Dated]:
        """The forecast to blend with, at the rows of the new one, and what goes with it."""
        record, what = self._record, "The previous forecast"
        old, unknown = (
            np.full_like(new.values, np.nan),
            np.ones(len(new.time), dtype=bool),
        )
        expected, replayed, spreads = False, False, []
        # A series that has moved on follows what was issued. One that has not keeps its P.
        for stored, relation in ((record.issued, "lt"), (record.previous, "eq")):
            if stored is None:
                continue
            applies = getattr(stored.origins.reindex(new.keys), relation)(origins)
            if (rows := runs.spread(applies.to_numpy(), new.starts)).any():
                kept = Panel.read(stored.frame, what).on(new.keys, new.clock, what)
                old[rows], unknown[rows] = kept.values_at(new)[rows], False
                expected |= not np.isnan(kept.values).all()
                replayed |= stored.replayed
                spreads += stored.spread_of(applies)
        if unknown.any() and record.earlier != ():
            old[unknown] = self._replay(fh, X, new, _NO_LEVELS)[unknown]
            expected, replayed, spreads = True, True, []
        if expected and np.isnan(old).all():
            warn(
                f"{type(self).__name__} changes nothing, because the previous origin "
                "forecast none of these dates. Make fh reach further than the step "
                "between origins, and set step=... to that step."
            )
        spread = pd.concat(spreads) if spreads else None
        return old, Dated(pd.DataFrame(), origins, spread, replayed)

    def _replay(self, fh: Any, X: Any, new: Panel, levels: Floats) -> Floats:
        y, past_X = self._history.known()
        X = None if past_X is None else extend(past_X, X)
        earlier, n_variables = (
            self._record.earlier or int(self.step),
            new.values.shape[1],
        )

        def shaped(values: Floats) -> Floats:
            return _table(values, n_variables) if len(levels) else values

        old = shaped(np.full((len(new.time), n_variables * (1 + len(levels))), np.nan))
        pair = self._pair(new)
        steps, is_full = steps_of(fh, self.cutoff), self._settings()[1] == "full"
        for values, seen in replay(self.forecaster, y, X, steps, new, earlier, levels):
            own = shaped(values)
            old = self._blend(pair, seen, own, old) if is_full else own
        return old


def _table(values: Floats, n_variables: int) -> Floats:
    """Points followed by each variable's quantiles, as a table by row, variable and column."""
    quantiles = values[:, n_variables:].reshape(len(values), n_variables, -1)
    return np.concatenate([values[:, :n_variables, None], quantiles], axis=-1)
