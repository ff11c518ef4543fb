"""Losses and weighting schemes that train a torch network to be stable."""

from sktime_stability._checks import require

require("torch", "sktime_stability.networks")

from sktime_stability.networks._distribution_losses import (  # noqa: E402
    CRPSLoss,
    GaussianChangeLoss,
    GaussianNLLLoss,
    WassersteinChangeLoss,
)
from sktime_stability.networks._losses import RMSSCLoss, RMSSELoss  # noqa: E402
from sktime_stability.networks._weighting import (  # noqa: E402
    CosineWeighting,
    GradNormWeighting,
    RandomWeighting,
    UncertaintyWeighting,
)

__all__ = [
    "CRPSLoss",
    "CosineWeighting",
    "GaussianChangeLoss",
    "GaussianNLLLoss",
    "GradNormWeighting",
    "RMSSCLoss",
    "RMSSELoss",
    "RandomWeighting",
    "UncertaintyWeighting",
    "WassersteinChangeLoss",
]
