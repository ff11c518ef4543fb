"""Stabilizers that learn their settings from a backtest inside the training data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_stability._checks import check_count
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, points_of
from sktime_stability.evaluation._dispatch import check_backend
from sktime_stability.forecasting._archive import Archive
from sktime_stability.forecasting._base import BaseStabilizer
from sktime_stability.forecasting._history import extend
from sktime_stability.forecasting._horizon import rows_ahead, steps_of
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._folds import Fold, stack
from sktime_stability.vintages._panel import Panel, index_series
from sktime_stability.vintages._token import Token


class BaseLearningStabilizer(BaseStabilizer):
    """Feeds the learner from `take_apart` with an archive of its parts' forecasts.

    Subclasses have the parameters `n_origins`, `step`, `backend` and `backend_params`.
    """

    scope = "panel"

    def __post_init__(self) -> None:
        check_count("n_origins", self.n_origins, 2)
        check_count("step", self.step)
        check_backend(self.backend)

    def _adopt(self, learned: Any) -> Any:
        """Set the fitted attributes from the learner's settings, and give those in force."""
        raise NotImplementedError

    def _learn(self, token: Token | None) -> None:
        record, (models, learner) = (
            self._record,
            self.take_apart(self._history.origins.index),
        )
        (y, X), steps = self._history.known(), steps_of(self.fh, self.cutoff)
        where = {"backend": self.backend, "backend_params": self.backend_params}
        # Data sent again for the same origin must not move the settings a second time.
        origins = self._history.origins
        again = record.learned_at is not None and record.learned_at[0].equals(origins)
        before = record.learned_at[1] if again else record.learned
        record.learned_at = origins, before
        if again:
            archive = replace(record.archive, y=extend(record.archive.y, y))
        # Without a forecast since the last time, the archive would only grow stale.
        elif record.archive is None or not record.archive.is_fresh:
            step = token.step if token and token.step else self.step
            archive = Archive.start(models, y, X, steps, step, learner, where)
        else:
            archive = record.archive.advanced(models, y, steps, where)
        record.archive, evidence = archive.evidence(self._history, learner)
        record.learned = self._adopt(learner.learn(evidence, before))

    def _forecast(
        self, fh: Any, X: Any, rows: Panel, basis: Basis, levels: Floats
    ) -> Floats:
        """The forecast of these rows; with levels, a table of it and its quantiles."""
        raise NotImplementedError

    def _framed(self, fh: Any, X: Any, levels: Floats) -> tuple[pd.DataFrame, Floats]:
        window, freq = self._window, getattr(self.cutoff, "freq", None)
        past = Panel.read(window, "y")
        rows = rows_ahead(past, steps_of(fh, self.cutoff), freq)
        values = self._forecast(
            fh, X, rows, stack([Fold.of(past, rows)], past)[0], levels
        )
        index, columns = (
            rows.index(window.index.names),
            pd.DataFrame(window.iloc[:0]).columns,
        )
        given = pd.unique(index_series(window.index, window.index.nlevels - 1)[0])
        order = runs.ranges(rows.starts[given], rows.starts[given + 1])
        return pd.DataFrame(points_of(values[order]), index[order], columns), values[
            order
        ]

    def _predict(self, fh: Any, X: Any) -> Any:
        frame, window = self._framed(fh, X, np.empty(0))[0], self._window
        return frame.iloc[:, 0].rename(window.name) if window.ndim == 1 else frame

    def _quantiles(
        self, fh: Any, X: Any, levels: Floats
    ) -> tuple[pd.DataFrame, Floats]:
        frame, values = self._framed(fh, X, levels)
        return frame, values[:, None, 1:]

    def _archive(self, forecasts: Mapping[str, Floats], rows: Panel, X: Any) -> None:
        record = self._record
        points = {name: points_of(values) for name, values in forecasts.items()}
        record.archive = record.archive.with_vintage(points, rows, self._window, X)
