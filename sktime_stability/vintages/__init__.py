"""Successive forecasts: their container, its readers, and ``TrackOrigins``."""

from sktime_stability.vintages._container import Vintages
from sktime_stability.vintages._splitter import TrackOrigins

__all__ = ["TrackOrigins", "Vintages"]
