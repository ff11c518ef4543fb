"""Measure and remove forecast instability, inside sktime."""

from importlib.metadata import version

from sktime_stability._checks import StabilityWarning
from sktime_stability.evaluation import ParetoSelection, backtest, pareto_select
from sktime_stability.forecasting import (
    MAPA,
    AutoStabilizer,
    BacktestIntervals,
    OriginInterpolator,
    ParetoSearchCV,
    ReconcilingStabilizer,
    StableEnsemble,
    StatsForecastPanel,
)
from sktime_stability.registry import all_estimators
from sktime_stability.vintages import TrackOrigins, Vintages

__version__ = version("sktime-stability")
__all__ = [
    "MAPA",
    "AutoStabilizer",
    "BacktestIntervals",
    "OriginInterpolator",
    "ParetoSearchCV",
    "ParetoSelection",
    "ReconcilingStabilizer",
    "StabilityWarning",
    "StableEnsemble",
    "StatsForecastPanel",
    "TrackOrigins",
    "Vintages",
    "all_estimators",
    "backtest",
    "pareto_select",
]
