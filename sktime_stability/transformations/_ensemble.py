"""The stable ensemble, on stored forecasts."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from sktime_stability._checks import check_count, check_number, warn
from sktime_stability._kernels import ensembles
from sktime_stability._kernels.arrays import Floats, Ints
from sktime_stability.transformations._base import BaseVintageTransformer
from sktime_stability.transformations._judge import Judge, sample
from sktime_stability.transformations._learning import (
    Evidence,
    Reading,
    Turns,
    blank_like,
    follow,
)
from sktime_stability.transformations._lineup import Lineup, untested
from sktime_stability.transformations._mixing import Mixture, fit_mixture
from sktime_stability.transformations._screening import kept_mask, screen, share_missed
from sktime_stability.vintages import Vintages
from sktime_stability.vintages._basis import Basis
from sktime_stability.vintages._container import unpack
from sktime_stability.vintages._panel import read_numbers


class VintageEnsemble(BaseVintageTransformer):
    """Add the ensemble of all the models in ``Vintages``, as one more model.

    It does to stored forecasts what :class:`~sktime_stability.StableEnsemble` does.
    At each origin it learns only from vintages whose whole horizon had passed, so the
    first few origins get equal weights. It needs the history.

    Parameters
    ----------
    combiner, screen, pooling, pace, sp, n_origins, max_ratio
        As in :class:`~sktime_stability.StableEnsemble`.
    name : str, default="ensemble"
        The new model's name.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_stability import Vintages
    >>> from sktime_stability.transformations import VintageEnsemble
    >>> table = pd.DataFrame({"unique_id": "tea", "cutoff": [1, 2], "ds": [2, 3]})
    >>> table = table.assign(ets=[8.0, 9.0], theta=[10.0, 13.0], wild=[1e6, 1e9])
    >>> sales = pd.Series([9.0, 10.0, 11.0, 12.0])
    >>> vintages = Vintages.from_frame(table, history=sales)
    >>> vintages.transform(VintageEnsemble()).to_frame()["ensemble"].round(6).tolist()
    [9.0, 11.0]
    """

    _tags = {"scitype:instancewise": False}
    learns = True
    reads: ClassVar[Reading] = "played out"

    def __init__(
        self,
        combiner: Any = None,
        screen: bool = True,
        pooling: float = 1.0,
        pace: float = 0.1,
        sp: int = 1,
        n_origins: int = 13,
        max_ratio: float | None = 10.0,
        name: str = "ensemble",
    ) -> None:
        self.combiner = combiner
        self.screen = screen
        self.pooling = pooling
        self.pace = pace
        self.sp = sp
        self.n_origins = n_origins
        self.max_ratio = max_ratio
        self.name = name
        super().__init__()

    def __post_init__(self) -> None:
        combiner = self.combiner
        is_regressor = all(
            hasattr(combiner, a) for a in ("__sklearn_tags__", "fit", "predict")
        )
        if combiner is not None and (isinstance(combiner, type) or not is_regressor):
            raise TypeError(
                "combiner must be a scikit-learn regressor, such as "
                f"sktime_stability.combination.BatesGrangerCombiner(), not {combiner!r}."
            )
        check_number("pooling", self.pooling, 0, 1)
        check_number("pace", self.pace, 0, 1)
        if self.max_ratio is not None:
            check_number("max_ratio", self.max_ratio, 1)
        check_count("sp", self.sp)
        check_count("n_origins", self.n_origins, 2)
        if combiner is None and self.pooling != 1:
            raise ValueError("pooling applies to learned weights. Pass a combiner too.")

    def learn(self, evidence: Evidence | None, before: Lineup | None) -> Lineup | None:
        """Give the lineup for an origin, from the one before; None if there is no evidence."""
        if evidence is None:
            return before
        last = before or untested(len(evidence.forecasts))
        members, tested = last.sound(*evidence, self.max_ratio), sample(evidence)
        tried = members if tested is evidence else last.sound(*tested, self.max_ratio)
        everyone = np.ones(members.shape[1], dtype=bool)
        judge = Judge(
            tested, ensembles.mean_of(tried, everyone), self.sp, revised_only=False
        )
        if not judge.usable.any():
            return before
        missed = share_missed(
            tested.forecasts, tried, tested.basis.layout, judge.usable
        )
        means = [pd.DataFrame(judge.scores(column).T).mean() for column in tried.T]
        dropped = screen(tried, judge, missed, last.dropped) if self.screen else {}

        kept = kept_mask(len(everyone), dropped)
        mixture = None
        if self.combiner is not None:
            mixture = fit_mixture(
                self.combiner, members, kept, evidence.basis, self.pooling
            )
            if mixture is None and before is None:
                warn(
                    "The ensemble starts with equal weights, because its backtest has too "
                    "few actuals to fit the combiner. Give it more data, or more n_origins."
                )
        mixture = mixture or Mixture.equal(kept)
        if before is not None:
            mixture = before.mixture.toward(mixture, self.pace)
        return Lineup(dropped, mixture, np.column_stack([means, missed]))

    def _lineups(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Iterator[tuple[Ints, Lineup]]:
        return follow(self, forecasts, basis, turns, untested(len(forecasts)))

    def revise_from(
        self, forecasts: Mapping[str, Floats], basis: Basis, turns: Turns
    ) -> Floats:
        """Combine the live vintages, each with the lineup learned by its origin."""
        result = blank_like(forecasts.values())
        for vintages, lineup in self._lineups(forecasts, basis, turns):
            now, rows = basis.take(vintages)
            result[rows] = lineup.combine(
                {k: v[rows] for k, v in forecasts.items()}, now, self.max_ratio
            )
        return result

    def revise(
        self, forecasts: Mapping[str, Floats], basis: Basis
    ) -> dict[str, Floats]:
        """Give the models and their ensemble. ``Vintages.transform`` calls this."""
        if self.name in forecasts:
            raise ValueError(
                f"There is a model {self.name!r} already. Pass another name=..."
            )
        layout = basis.layout
        if layout.target[layout.starts[1:] - 1].min() > layout.origin.max():
            warn(
                "The ensemble has equal weights, and screens out only exploded forecasts, "
                "because no vintage's horizon ends by the last origin. Give it more origins."
            )
        return {
            **forecasts,
            self.name: self.revise_from(forecasts, basis, Turns.all(basis)),
        }

    def explain(self, vintages: Vintages) -> pd.DataFrame:
        """Give each member's status, weight and scores, at each origin."""
        forecasts, basis = unpack(vintages)
        tables = {
            basis.layout.origin[own[0]]: lineup.table(list(forecasts))
            for own, lineup in self._lineups(forecasts, basis, Turns.all(basis))
        }
        origins = basis.clock.decode(np.array(list(tables)))
        return pd.concat(tables.values(), keys=origins, names=["origin"])

    def _transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        warn(
            "A frame has no history to learn from, so its ensemble is the plain mean. "
            "Apply VintageEnsemble to Vintages instead."
        )
        mean = ensembles.mean_of(read_numbers(X, "X"), np.ones(X.shape[1], dtype=bool))
        return X.assign(**{self.name: mean})

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Give parameters for sktime's estimator checks."""
        return [{}, {"combiner": LinearRegression(), "pooling": 0.5}]
