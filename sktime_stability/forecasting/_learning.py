"""Stabilizers that learn their settings from a backtest inside the training data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sktime_stability._checks import check_count
from sktime_stability._kernels.arrays import Floats
from sktime_stability.evaluation._dispatch import check_backend
from sktime_stability.forecasting._archive import Archive
from sktime_stability.forecasting._base import BaseStabilizer
from sktime_stability.forecasting._history import extend
from sktime_stability.forecasting._horizon import steps_of
from sktime_stability.vintages._panel import Panel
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

    def _archive(self, forecasts: Mapping[str, Floats], rows: Panel, X: Any) -> None:
        record = self._record
        record.archive = record.archive.with_vintage(forecasts, rows, self._window, X)
