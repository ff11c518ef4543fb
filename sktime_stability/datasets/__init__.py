"""Public forecasting data, as sktime panels."""

from sktime_stability.datasets._competitions import load_m3, load_tourism
from sktime_stability.datasets._sparse import make_sparse_demand
from sktime_stability.datasets._two_forecasters import make_two_forecasters

__all__ = ["load_m3", "load_tourism", "make_sparse_demand", "make_two_forecasters"]
