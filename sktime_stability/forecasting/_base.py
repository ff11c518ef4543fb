"""What all stabilizers share: their history, and their memory of earlier origins."""

from typing import Any

import pandas as pd
from sktime.forecasting.base import BaseForecaster

from sktime_stability.evaluation._models import takes_new_data
from sktime_stability.forecasting._distribution import QuantileForecaster
from sktime_stability.forecasting._history import History
from sktime_stability.forecasting._horizon import plain_horizon
from sktime_stability.forecasting._record import Record
from sktime_stability.vintages._panel import LONE_SERIES, PANDAS_MTYPES
from sktime_stability.vintages._token import Token, read_token, unmarked

DATA_TAGS = [
    "capability:categorical_in_X",
    "capability:exogenous",
    "capability:missing_values",
    "capability:non_contiguous_X",
    "capability:unequal_length",
    "enforce_index_type",
    "X-y-must-have-same-index",
]

WRAPPER_TAGS = {
    "authors": "sktime-stability developers",
    "y_inner_mtype": ["pd.Series", *PANDAS_MTYPES],
    "X_inner_mtype": PANDAS_MTYPES,
    "capability:insample": False,
    "capability:pred_int:insample": False,
    "capability:update": True,
    "requires-fh-in-fit": True,
}


class BaseStabilizer(QuantileForecaster):
    """A forecaster around other forecasters, which remembers earlier origins.

    ``backtest`` calls `take_apart` to run the parts itself, and stabilize afterwards.
    """

    _tags = {**WRAPPER_TAGS}
    reads_token = True

    def take_apart(
        self, keys: pd.Index = LONE_SERIES
    ) -> tuple[dict[str, BaseForecaster], Any]:
        """Give the forecasters inside, and what turns their vintages of `keys` into its own."""
        raise NotImplementedError

    def _fit_parts(self, y: Any, X: Any) -> None:
        """Fit what is inside, which is one `forecaster` unless a subclass has more."""
        self.forecaster_ = self.forecaster.clone().fit(
            y, X=X, fh=plain_horizon(self.fh)
        )

    def _update_parts(self, y: Any, X: Any, update_params: bool) -> None:
        self.forecaster_.update(y, X=X, update_params=update_params)

    def _learn(self, token: Token | None) -> None:
        """Set the stabilizer's own settings for this origin, if it has any to learn."""

    def _fit(self, y: Any, X: Any, fh: Any) -> "BaseStabilizer":
        token = read_token(y)
        self._history = History.start(y, X)
        self._window = self._history.y
        self._record = Record.open(self, token)
        self._fit_parts(y, X)
        self._learn(token)
        return self

    def _update(
        self, y: Any, X: Any = None, update_params: bool = True
    ) -> "BaseStabilizer":
        token = read_token(y)
        history, in_step = self._history.updated(y, X)
        known = history.known()
        if in_step and (not update_params or takes_new_data(self, update_params)):
            self._update_parts(y, X, update_params)
        else:
            self._fit_parts(*known)
        self._history = history
        # A tracked run scales by each fold's window, as its metrics do.
        self._window = known[0] if token is None else unmarked(y)
        self._record.move_to(token)
        if update_params:
            self._learn(token)
        return self
