"""The models of the comparison, each an sktime forecaster."""

import logging
from typing import Any, Self

import pandas as pd
from sktime.forecasting.base import BaseForecaster
from statsforecast import models as sf

from sktime_stability import StableNBEATS, StatsForecastPanel

WEEK = 7
CHRONOS = "amazon/chronos-bolt-tiny"


class GlobalLightGBM(BaseForecaster):
    """One recursive LightGBM for a panel with integer time, through mlforecast.

    sktime's global ``make_reduction`` rebuilds each series' lags at every step ahead,
    and would take longer than all the other models together.
    """

    _tags = {
        "python_dependencies": ["lightgbm", "mlforecast"],
        "y_inner_mtype": ["pd-multiindex", "pd_multiindex_hier"],
        "capability:exogenous": False,
        "capability:insample": False,
        "capability:update": True,
    }

    def _long(self) -> pd.DataFrame:
        index = self._past.index
        return pd.DataFrame(
            {
                "unique_id": index.droplevel(-1).factorize()[0],
                "ds": index.get_level_values(-1),
                # Tweedie's loss cannot take returns, which are negative sales.
                "y": self._past.to_numpy()[:, 0].clip(0),
            }
        )

    def _fit(self, y: pd.DataFrame, X: Any, fh: Any) -> Self:
        from lightgbm import LGBMRegressor
        from mlforecast import MLForecast
        from mlforecast.lag_transforms import RollingMean

        self._past = y.sort_index()
        self.model_ = MLForecast(
            LGBMRegressor(objective="tweedie", random_state=0, n_jobs=1, verbose=-1),
            freq=1,
            lags=[*range(1, WEEK + 1), 2 * WEEK, 3 * WEEK, 4 * WEEK],
            lag_transforms={1: [RollingMean(WEEK), RollingMean(4 * WEEK)]},
        ).fit(self._long())
        return self

    def _update(
        self, y: pd.DataFrame, X: Any = None, update_params: bool = True
    ) -> Self:
        self._past = y.combine_first(self._past).sort_index()
        return self._fit(self._past, X, self.fh) if update_params else self

    def _predict(self, fh: Any, X: Any) -> pd.DataFrame:
        steps = fh.to_relative(self.cutoff).to_numpy()
        reach = int(steps.max())
        table = self.model_.predict(reach, new_df=self._long())
        values = table["LGBMRegressor"].to_numpy().reshape(-1, reach)[:, steps - 1]
        index = fh.get_expected_pred_idx(self._past, cutoff=self.cutoff)
        return pd.DataFrame(values.ravel(), index, self._past.columns)


def statistical() -> dict[str, BaseForecaster]:
    """The models that need only statsforecast."""
    models = {
        "Mean of 28": sf.WindowAverage(4 * WEEK),
        "Croston": sf.CrostonClassic(),
        "ETS": sf.AutoETS(WEEK),
        "Theta": sf.Theta(WEEK),
    }
    return {name: StatsForecastPanel(model) for name, model in models.items()}


def everything() -> dict[str, BaseForecaster]:
    """All the models. Chronos is downloaded on first use."""
    try:
        import prophet  # noqa: F401
        import torch
        from huggingface_hub import snapshot_download
    except ModuleNotFoundError as error:
        raise SystemExit(f'{error}. Run: pip install -e ".[comparison]"') from error
    from sktime.forecasting.chronos import ChronosForecaster
    from sktime.forecasting.fbprophet import Prophet

    logging.getLogger("cmdstanpy").disabled = True
    # Given a name, every clone of the forecaster would ask the hub for its settings.
    folder = snapshot_download(CHRONOS)
    return statistical() | {
        "Prophet": Prophet(uncertainty_samples=0),
        "LightGBM": GlobalLightGBM(),
        "N-BEATS": StableNBEATS(stability_weight=0, step=WEEK),
        "N-BEATS-S": StableNBEATS(step=WEEK),
        # The default, bfloat16, would add rounding to the revisions.
        "Chronos": ChronosForecaster(folder, {"torch_dtype": torch.float32}, seed=0),
    }
