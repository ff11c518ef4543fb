"""Public forecasting data, as sktime panels."""

from sktime_stability.datasets._competitions import load_m3, load_tourism

__all__ = ["load_m3", "load_tourism"]
