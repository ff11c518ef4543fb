"""Stabilizers and models, as sktime forecasters."""

from sktime_stability.forecasting._interpolator import OriginInterpolator
from sktime_stability.forecasting._statsforecast import StatsForecastPanel

__all__ = ["OriginInterpolator", "StatsForecastPanel"]
