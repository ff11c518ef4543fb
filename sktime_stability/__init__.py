"""Measure and remove forecast instability, inside sktime."""

from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sktime_stability._checks import StabilityWarning

if TYPE_CHECKING:
    from sktime_stability.evaluation import ParetoSelection, backtest, pareto_select
    from sktime_stability.forecasting import (
        MAPA,
        AutoStabilizer,
        BacktestIntervals,
        OriginInterpolator,
        ParetoSearchCV,
        ReconcilingStabilizer,
        StableEnsemble,
        StableLinearForecaster,
        StableNBEATS,
        StatsForecastPanel,
    )
    from sktime_stability.registry import all_estimators
    from sktime_stability.vintages import TrackOrigins, Vintages
    from sktime_stability.weekly import stabilize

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
    "StableLinearForecaster",
    "StableNBEATS",
    "StatsForecastPanel",
    "TrackOrigins",
    "Vintages",
    "all_estimators",
    "backtest",
    "pareto_select",
    "stabilize",
]
# Importing sktime takes seconds, which `sktime-stability --help` must not wait for.
_HOMES = ("vintages", "weekly", "evaluation", "forecasting", "registry")


def __getattr__(name: str) -> Any:
    if name in __all__:
        homes = (import_module(f"{__name__}.{home}") for home in _HOMES)
        return next(getattr(home, name) for home in homes if hasattr(home, name))
    if name.isidentifier() and find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
