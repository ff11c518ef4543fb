"""Losses of Gaussian and quantile forecasts."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from sktime_stability._checks import check_choice
from sktime_stability._kernels.distributions import EMPHASES, level_weights
from sktime_stability.networks._losses import ChangeLoss, ErrorLoss, _Loss, documented


def _normal(forecast: Tensor) -> Normal:
    return Normal(forecast[..., 0], forecast[..., 1], validate_args=False)


@documented
class GaussianNLLLoss(ErrorLoss):
    """Negative log likelihood of a mean and standard deviation for each step.

    Forecasts have shape (..., steps, 2).

    Parameters
    ----------
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import GaussianNLLLoss
    >>> GaussianNLLLoss()(torch.tensor([[0.0, 1.0]]), torch.tensor([1.0]))
    tensor(1.4189)
    """

    n_values = 2

    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        return -_normal(forecast).log_prob(other)


@documented
class GaussianChangeLoss(ChangeLoss):
    """Mean distance between the newer and older normal distribution of each date.

    Forecasts have shape (..., steps, 2): a mean and a standard deviation.

    Parameters
    ----------
    divergence : {"kl", "symmetric_kl", "w2", "mean"}, default="kl"
        "kl" is KL(new || old), and "symmetric_kl" the mean of both directions. "w2" is
        the 2-Wasserstein distance, and "mean" the absolute change of the mean alone.
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import GaussianChangeLoss
    >>> old = torch.tensor([[0.0, 1.0], [10.0, 1.0]])
    >>> new = torch.tensor([[13.0, 5.0], [0.0, 1.0]])
    >>> GaussianChangeLoss("w2")(new, old)
    tensor(5.)
    """

    n_values = 2

    def __init__(
        self,
        divergence: str = "kl",
        *,
        horizon_weight: Any = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(horizon_weight=horizon_weight, reduction=reduction)
        check_choice("divergence", divergence, ["kl", "symmetric_kl", "w2", "mean"])
        self.divergence = divergence

    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        if self.divergence == "mean":
            return (forecast - other)[..., 0].abs()
        if self.divergence == "w2":
            return torch.linalg.vector_norm(forecast - other, dim=-1)
        new, old = _normal(forecast), _normal(other)
        forward = kl_divergence(new, old)
        if self.divergence == "kl":
            return forward
        return (forward + kl_divergence(old, new)) / 2


class _QuantileLoss(_Loss):
    """An integral over levels, in which each stands for all that is nearest to it."""

    alpha: Tensor
    level_weights: Tensor

    def __init__(
        self,
        alpha: Any,
        emphasis: str = "uniform",
        *,
        horizon_weight: Any = None,
        reduction: str = "mean",
    ) -> None:
        super().__init__(horizon_weight=horizon_weight, reduction=reduction)
        check_choice("emphasis", emphasis, EMPHASES)
        levels = np.asarray(alpha, dtype=float)
        if (
            levels.ndim != 1
            or not len(levels)
            or not (np.diff([0, *levels, 1]) > 0).all()
        ):
            raise ValueError(
                f"alpha must be a rising list of levels between 0 and 1, not {alpha!r}."
            )
        self.n_values = len(levels)
        weights = level_weights(levels, emphasis)
        for name, values in (("alpha", levels), ("level_weights", weights)):
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)


@documented
class CRPSLoss(_QuantileLoss, ErrorLoss):
    """The continuous ranked probability score: twice the mean pinball loss.

    Forecasts have shape (..., steps, levels).

    Parameters
    ----------
    alpha : list of float
        The levels of the quantiles, rising.
    emphasis : {"uniform", "center", "tails"}, default="uniform"
        The weight of level a: 1, a(1 - a) or (2a - 1)².
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import CRPSLoss
    >>> CRPSLoss([0.25, 0.75])(torch.tensor([[1.0, 3.0]]), torch.tensor([4.0]))
    tensor(1.5000)
    """

    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        miss, weights = other[..., None] - forecast, self.level_weights.to(forecast)
        return miss.abs() @ weights + miss @ (weights * (2 * self.alpha.to(miss) - 1))


@documented
class WassersteinChangeLoss(_QuantileLoss, ChangeLoss):
    """The 1-Wasserstein distance: the mean absolute revision of the quantiles.

    Forecasts have shape (..., steps, levels).

    Parameters
    ----------
    alpha : list of float
        The levels of the quantiles, rising.
    emphasis : {"uniform", "center", "tails"}, default="uniform"
        The weight of level a: 1, a(1 - a) or (2a - 1)².
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import WassersteinChangeLoss
    >>> old = torch.tensor([[0.0, 0.0], [1.0, 3.0]])
    >>> new = torch.tensor([[2.0, 6.0], [0.0, 0.0]])
    >>> WassersteinChangeLoss([0.25, 0.75])(new, old)
    tensor(2.)
    """

    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        return (forecast - other).abs() @ self.level_weights.to(forecast)
