"""What all losses share, and those of point forecasts."""

from typing import Any

import torch
from torch import Tensor, nn

from sktime_stability._checks import check_choice, check_count

_SHARED_DOC = """horizon_weight : list of float, optional
        A weight for each step. A change takes that of the newer forecast's step.
    reduction : {"mean", "none"}, default="mean"
        Whether to average over windows, or give a value for each."""


def documented(cls: Any) -> Any:
    """Fill the shared parameters into a class's docstring."""
    cls.__doc__ = (cls.__doc__ or "").replace("%(shared)s", _SHARED_DOC)
    return cls


class _Loss(nn.Module):
    """A weighted mean over the steps of each window.

    Forecasts have any leading axes, then steps, then `n_values` numbers unless that
    is None. `_gaps` compares two of them step by step.
    """

    n_values: int | None = None
    horizon_weight: Tensor | None

    def __init__(self, *, horizon_weight: Any = None, reduction: str = "mean") -> None:
        super().__init__()
        check_choice("reduction", reduction, ["mean", "none"])
        self.reduction, weights = reduction, None
        if horizon_weight is not None:
            weights = torch.as_tensor(horizon_weight, dtype=torch.float64).clone()
            is_valid = (weights.isfinite() & (weights >= 0)).all() and weights.any()
            if weights.ndim != 1 or not is_valid:
                raise ValueError(
                    "horizon_weight must be a list of numbers, none negative and not "
                    f"all 0, not {horizon_weight!r}."
                )
            weights = (weights / weights.max()).float()
        self.register_buffer("horizon_weight", weights, persistent=False)

    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        raise NotImplementedError

    def _pool(self, gaps: Tensor, shares: Tensor) -> Tensor:
        return (gaps * shares).sum(-1)

    def _step_weights(self, forecast: Tensor) -> Tensor:
        """A weight for each window and step."""
        shape = forecast.shape
        if self.n_values is not None:
            if forecast.ndim < 2 or shape[-1] != self.n_values:
                raise ValueError(
                    f"{type(self).__name__} takes forecasts of shape (..., steps, "
                    f"{self.n_values}), not {tuple(shape)}."
                )
            shape = shape[:-1]
        if self.horizon_weight is None:
            return forecast.new_ones(shape)
        if len(self.horizon_weight) != shape[-1]:
            raise ValueError(
                f"horizon_weight has {len(self.horizon_weight)} weights, but the "
                f"forecast has {shape[-1]} steps. Give one for each."
            )
        return self.horizon_weight.to(forecast).expand(shape)

    def _score(
        self, forecast: Tensor, other: Tensor, weights: Tensor, scale: Tensor | None
    ) -> Tensor:
        if scale is not None:
            _check_shape("scale", scale, weights.shape[:-1], "a value for each window")
            weights = weights * (scale != 0)[..., None]
            unit = scale.masked_fill(scale == 0, 1)
            forecast, other = (
                x / unit.reshape(unit.shape + (1,) * (x.ndim - unit.ndim))
                for x in (forecast, other)
            )
        total = weights.sum(-1, keepdim=True)
        shares = weights / total.masked_fill(total == 0, 1)
        losses = self._pool(self._gaps(forecast, other), shares)
        if self.reduction == "none":
            return losses
        return losses.sum() / (total > 0).sum().clamp(min=1)


def _check_shape(name: str, given: Tensor, shape: torch.Size, what: str) -> None:
    # Broadcasting would give a wrong loss without a word.
    if given.shape != shape:
        raise ValueError(
            f"{name} must have {what}, so shape {tuple(shape)}, not {tuple(given.shape)}."
        )


class ErrorLoss(_Loss):
    """A loss on a forecast and the actuals."""

    def forward(
        self, forecast: Tensor, actual: Tensor, scale: Tensor | None = None
    ) -> Tensor:
        """Compute the loss.

        Parameters
        ----------
        forecast : Tensor
            Any leading axes, then steps, then the values of a distribution.
        actual : Tensor of shape (..., steps)
            Steps that are NaN are left out.
        scale : Tensor of shape (...), optional
            The unit of each window. A window is left out of the mean, and scores 0 by
            itself, if this is 0 or it has no step left.
        """
        weights = self._step_weights(forecast)
        _check_shape("actual", actual, weights.shape, "a value for each step")
        unknown = actual.isnan()
        return self._score(
            forecast, actual.masked_fill(unknown, 0), weights * ~unknown, scale
        )


class ChangeLoss(_Loss):
    """A loss on two forecasts from different origins."""

    def forward(
        self, new: Tensor, old: Tensor, scale: Tensor | None = None, lag: int = 1
    ) -> Tensor:
        """Compute the loss, on the dates that both forecasts cover.

        Parameters
        ----------
        new, old : Tensor
            Whole forecasts, in the same units: any leading axes, then steps, then the
            values of a distribution.
        scale : Tensor of shape (...), optional
            The unit of each window. A window is left out of the mean, and scores 0 by
            itself, if this is 0.
        lag : int, default=1
            How many periods before `new` the forecast `old` was made.
        """
        check_count("lag", lag)
        weights = self._step_weights(new)
        _check_shape("old", old, new.shape, "as many values as new")
        axis, shared = weights.ndim - 1, weights.shape[-1] - lag
        if shared < 1:
            raise ValueError(
                f"Forecasts of {weights.shape[-1]} steps made {lag} periods apart share "
                "no date. Forecast further than lag."
            )
        new, old = new.narrow(axis, 0, shared), old.narrow(axis, lag, shared)
        return self._score(new, old, weights[..., :shared], scale)


class _RootMeanSquare(_Loss):
    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        return forecast - other

    def _pool(self, gaps: Tensor, shares: Tensor) -> Tensor:
        # Unlike a square root, the norm has a finite gradient at 0.
        return torch.linalg.vector_norm(gaps * shares.sqrt(), dim=-1)


@documented
class RMSSELoss(_RootMeanSquare, ErrorLoss):
    """Root mean squared error of each window, over its scale.

    It is RMSSE when the scale is the root mean squared change in the history.

    Parameters
    ----------
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import RMSSELoss
    >>> forecast, actual = torch.tensor([[3.0, 9.0]]), torch.tensor([[2.0, 2.0]])
    >>> RMSSELoss()(forecast, actual, scale=torch.tensor([2.0]))
    tensor(2.5000)
    """


@documented
class RMSSCLoss(_RootMeanSquare, ChangeLoss):
    """Root mean squared revision of each window, over its scale.

    Parameters
    ----------
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import RMSSCLoss
    >>> old, new = torch.tensor([[0.0, 2.0, 2.0]]), torch.tensor([[3.0, 9.0, 0.0]])
    >>> round(RMSSCLoss()(new, old).item(), 4)
    5.0
    """


class _MeanAbsolute(_Loss):
    def _gaps(self, forecast: Tensor, other: Tensor) -> Tensor:
        return (forecast - other).abs()


@documented
class MASELoss(_MeanAbsolute, ErrorLoss):
    """Mean absolute error of each window, over its scale.

    Parameters
    ----------
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import MASELoss
    >>> forecast, actual = torch.tensor([[3.0, 9.0]]), torch.tensor([[2.0, 2.0]])
    >>> MASELoss()(forecast, actual, scale=torch.tensor([2.0]))
    tensor(2.)
    """


@documented
class MASCLoss(_MeanAbsolute, ChangeLoss):
    """Mean absolute revision of each window, over its scale.

    Parameters
    ----------
    %(shared)s

    Examples
    --------
    >>> import torch
    >>> from sktime_stability.networks import MASCLoss
    >>> old, new = torch.tensor([[0.0, 2.0, 2.0]]), torch.tensor([[3.0, 9.0, 0.0]])
    >>> MASCLoss()(new, old)
    tensor(4.)
    """
