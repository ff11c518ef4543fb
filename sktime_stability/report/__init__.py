"""A page that tells a planner how much forecasts move, and what to do about it."""

from sktime_stability.report._page import html_report

__all__ = ["html_report"]
