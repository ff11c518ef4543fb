"""Stabilizers and models, as sktime forecasters."""

from sktime_stability.forecasting._auto import AutoStabilizer
from sktime_stability.forecasting._ensemble import StableEnsemble
from sktime_stability.forecasting._interpolator import OriginInterpolator
from sktime_stability.forecasting._intervals import BacktestIntervals
from sktime_stability.forecasting._linear import StableLinearForecaster
from sktime_stability.forecasting._mapa import MAPA
from sktime_stability.forecasting._nbeats import StableNBEATS
from sktime_stability.forecasting._reconciling import ReconcilingStabilizer
from sktime_stability.forecasting._search import ParetoSearchCV
from sktime_stability.forecasting._statsforecast import StatsForecastPanel

__all__ = [
    "MAPA",
    "AutoStabilizer",
    "BacktestIntervals",
    "OriginInterpolator",
    "ParetoSearchCV",
    "ReconcilingStabilizer",
    "StableEnsemble",
    "StableLinearForecaster",
    "StableNBEATS",
    "StatsForecastPanel",
]
