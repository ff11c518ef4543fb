"""Backtests, and choosing among their models."""

from sktime_stability.evaluation._backtest import backtest
from sktime_stability.evaluation._pareto import ParetoSelection, pareto_select

__all__ = ["ParetoSelection", "backtest", "pareto_select"]
