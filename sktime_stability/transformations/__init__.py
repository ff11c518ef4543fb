"""Stabilizers for forecasts that already exist, as sktime transformers."""

from typing import TYPE_CHECKING

from sktime_stability._lazy import on_demand

if TYPE_CHECKING:
    from sktime_stability.transformations._ensemble import VintageEnsemble
    from sktime_stability.transformations._horizon import HorizonInterpolator
    from sktime_stability.transformations._reconciler import VintageReconciler
    from sktime_stability.transformations._vintage import VintageInterpolator

__all__ = [
    "HorizonInterpolator",
    "VintageEnsemble",
    "VintageInterpolator",
    "VintageReconciler",
]
__getattr__, __dir__ = on_demand(
    __name__, "_vintage", "_horizon", "_ensemble", "_reconciler"
)
