"""Successive forecasts: their container, its readers, and ``TrackOrigins``."""

from typing import TYPE_CHECKING

from sktime_stability._lazy import on_demand

if TYPE_CHECKING:
    from sktime_stability.vintages._container import Vintages
    from sktime_stability.vintages._splitter import TrackOrigins

__all__ = ["TrackOrigins", "Vintages"]
__getattr__, __dir__ = on_demand(__name__, "_container", "_splitter")
