"""Backtests."""

from sktime_stability.evaluation._backtest import backtest

__all__ = ["backtest"]
