"""Origin interpolation as a forecaster."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.trend import PolynomialTrendForecaster

from sktime_stability._checks import check_count, warn
from sktime_stability._kernels import runs
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability._kernels.interpolation import band_width, blend
from sktime_stability.evaluation import _models
from sktime_stability.forecasting._replay import extend, replay
from sktime_stability.transformations import VintageInterpolator
from sktime_stability.transformations._base import check_interpolation, unsorted
from sktime_stability.vintages._panel import PANDAS_MTYPES, Panel, read_numbers
from sktime_stability.vintages._token import read_token, unmarked

_BASE_TAGS = [
    "capability:categorical_in_X",
    "capability:exogenous",
    "capability:missing_values",
    "capability:non_contiguous_X",
    "capability:unequal_length",
    "enforce_index_type",
    "X-y-must-have-same-index",
]


class OriginInterpolator(BaseForecaster):
    """Calm a forecaster by blending each forecast with the previous one for its date.

    With the model's new forecast F and the previous forecast P, it issues
    ``weight * P + (1 - weight) * F`` (Godahewa et al., "On Forecast Stability",
    2025). A date with no previous forecast stays as it is. P is

    - after ``update``, the last forecast that ``predict`` returned;
    - in ``backtest``, and in ``evaluate`` with ``TrackOrigins``, the previous fold's;
    - otherwise, what it would have issued `step` periods ago. The first ``predict``
      works that out, at the cost of ``(max(fh) - min(fh)) // step`` more fits.

    Parameters
    ----------
    forecaster : sktime forecaster
        The model to calm. Put a pipeline inside, so that its refits are calmed too.
    weight : float, default=0.2
        The weight of the previous forecast, from 0 to 1.
    method : {"full", "partial"}, default="full"
        Whether P is the previous forecast as calmed, or as the model made it.
    dead_band : float, default=0.0
        Ignore this much of each revision, in mean absolute one-step changes of the
        history. Small revisions become exactly 0, and news gets through.
    step : int, default=1
        The periods between your forecasting runs. Used only to work out P.

    Attributes
    ----------
    forecaster_ : sktime forecaster
        The fitted model, whose ``predict`` gives F.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime.forecasting.naive import NaiveForecaster
    >>> from sktime_stability import OriginInterpolator
    >>> calm = OriginInterpolator(NaiveForecaster(), weight=0.5)
    >>> calm.fit(pd.Series([10.0, 10.0, 20.0]), fh=[1, 2]).predict().tolist()
    [15.0, 20.0]
    >>> calm.update(pd.Series([0.0], index=[3])).predict().tolist()
    [10.0, 0.0]
    """

    _tags = {
        "authors": "sktime-stability developers",
        "y_inner_mtype": ["pd.Series", *PANDAS_MTYPES],
        "X_inner_mtype": PANDAS_MTYPES,
        "capability:insample": False,
        "capability:multivariate": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "requires-fh-in-fit": True,
    }
    reads_token = True

    def __init__(
        self,
        forecaster: BaseForecaster,
        weight: float = 0.2,
        method: str = "full",
        dead_band: float = 0.0,
        step: int = 1,
    ) -> None:
        self.forecaster = forecaster
        self.weight = weight
        self.method = method
        self.dead_band = dead_band
        self.step = step
        super().__init__()

    def __dynamic_tags__(self) -> None:
        _models.check_forecaster(self.forecaster, "forecaster")
        self.clone_tags(self.forecaster, _BASE_TAGS)

    def __post_init__(self) -> None:
        check_interpolation(self.weight, self.method, self.dead_band)
        check_count("step", self.step)

    @property
    def scope(self) -> _models.Scope:
        """How much of a panel ``backtest`` must give it at once."""
        return _models.widest(["chunk", _models.scope(self.forecaster)])

    def take_apart(self) -> tuple[BaseForecaster, VintageInterpolator]:
        """Give the model, and the transformer that does the same to its vintages."""
        return self.forecaster, VintageInterpolator(
            self.weight, self.method, self.dead_band
        )

    def _fit(self, y: Any, X: Any, fh: Any) -> "OriginInterpolator":
        self._history, self._history_X = (
            unmarked(y).copy(),
            None if X is None else X.copy(),
        )
        self._window = self._history
        self._record = record = _Record()
        if (token := read_token(y)) is not None:
            record.earlier = token.windows[:-1]
            if token.ledger is not None:
                record.log = token.ledger.claim(_models.signature(self), token.fold)
                record.fold, record.log[token.fold] = token.fold, None
                if token.fold - 1 in record.log:
                    record.previous, record.earlier = record.log.pop(token.fold - 1), ()
        self.forecaster_ = self.forecaster.clone().fit(y, X=X, fh=_plain(fh))
        return self

    def _update(
        self, y: Any, X: Any = None, update_params: bool = True
    ) -> "OriginInterpolator":
        history = extend(self._history, y)
        history_X = extend(self._history_X, X)
        if update_params and not _models.takes_new_data(self.forecaster):
            self.forecaster_ = self.forecaster.clone().fit(
                history, X=history_X, fh=_plain(self.fh)
            )
        else:
            self.forecaster_.update(y, X=X, update_params=update_params)
        tracked = read_token(y) is not None
        # Corrections to old values don't make a new origin.
        if len(history) > len(self._history):
            self._record = self._record.advanced()
        self._history, self._history_X = history, history_X
        self._window = unmarked(y) if tracked else history
        return self

    def _predict(self, fh: Any, X: Any) -> Any:
        forecast = self.forecaster_.predict(X=X)
        frame = pd.DataFrame(forecast)
        new, order = Panel.from_index(
            frame.index, read_numbers(frame, "y_pred"), "y_pred"
        )
        record = self._record
        old: Floats | None
        if record.previous is not None:
            old = self._recall(record.previous, new)
        else:
            old = self._replay(fh, X, new)
            record.previous = None if old is None else unsorted(old, order, frame)
        calm = new.values
        if old is not None:
            calm = self._blend(new.values, old, self._scale(new))
        result = unsorted(calm, order, frame)
        record.issue(result.copy() if self.method == "full" else frame.copy())
        return result.iloc[:, 0].rename(forecast.name) if forecast.ndim == 1 else result

    def _blend(self, new: Floats, old: Floats, scale: Floats | None) -> Floats:
        band = (
            band_width(self.dead_band, scale)
            if self.dead_band and scale is not None
            else None
        )
        return blend(new, old, self.weight, band)

    def _scale(self, new: Panel) -> Floats | None:
        if not self.dead_band:
            return None
        past = Panel.read(self._window, "y").on(new.keys, new.clock, "y")
        return runs.spread(past.one_step_scale(), new.starts)

    def _recall(self, previous: pd.DataFrame, new: Panel) -> Floats:
        old = Panel.read(previous, "The previous forecast")
        values = old.on(new.keys, new.clock, "The previous forecast").values_at(new)
        if np.isnan(values).all() and not np.isnan(old.values).all():
            _warn_nothing_shared()
        return values

    def _replay(self, fh: Any, X: Any, new: Panel) -> Floats | None:
        """Work out P at the rows of the new forecast, unless the run has just begun."""
        earlier = self._record.earlier
        if earlier == ():
            return None
        vintages = replay(
            self.forecaster,
            self._history,
            None if self._history_X is None else extend(self._history_X, X),
            _steps(fh, self.cutoff),
            new,
            int(self.step) if earlier is None else earlier,
        )
        old = np.full_like(new.values, np.nan)
        for values, scale in vintages:
            old = self._blend(values, old, scale) if self.method == "full" else values
        if np.isnan(old).all():
            _warn_nothing_shared()
        return old

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Give parameters for sktime's estimator checks."""
        return [
            {"forecaster": NaiveForecaster()},
            {
                "forecaster": PolynomialTrendForecaster(),
                "method": "partial",
                "dead_band": 0.1,
                "step": 3,
            },
        ]


@dataclass(eq=False)
class _Record:
    """P for this origin, and what ``predict`` has issued at it for the next.

    While P is unknown, `earlier` has the earlier folds' training sets, or is None
    outside a tracked run. `log` is where a tracked run keeps what each fold issued.
    """

    previous: pd.DataFrame | None = None
    issued: pd.DataFrame | None = None
    earlier: tuple[Any, ...] | None = None
    log: dict[int, Any] = field(default_factory=dict)
    fold: int = 0

    def issue(self, forecast: pd.DataFrame) -> None:
        self.issued = self.log[self.fold] = forecast

    def advanced(self) -> "_Record":
        """The record for the next origin. With nothing ever issued, P is replayed."""
        return _Record(self.previous if self.issued is None else self.issued)


def _plain(fh: Any) -> Any:
    """The horizon, free of the frequency that sktime has written into it."""
    return fh.to_numpy() if fh.is_relative and fh.to_pandas().dtype.kind == "i" else fh


def _steps(fh: Any, cutoff: Any) -> Ints:
    plain = _plain(fh)
    if isinstance(plain, np.ndarray):
        return plain
    return fh.to_absolute(cutoff).to_relative(cutoff).to_numpy()


def _warn_nothing_shared() -> None:
    warn(
        "OriginInterpolator changes nothing, because the previous origin forecast none "
        "of these dates. Make fh reach further than the step between origins, and set "
        "step=... to that step."
    )
