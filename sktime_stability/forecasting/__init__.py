"""Stabilizers and models, as sktime forecasters."""

from sktime_stability.forecasting._interpolator import OriginInterpolator

__all__ = ["OriginInterpolator"]
