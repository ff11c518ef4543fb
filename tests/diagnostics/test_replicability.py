# ruff: noqa: NPY002
import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.compose import EnsembleForecaster, make_reduction
from sktime.forecasting.naive import NaiveForecaster
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.difference import Differencer

from sktime_stability import OriginInterpolator, StabilityWarning, StableEnsemble
from sktime_stability.diagnostics import replicability
from sktime_stability.performance_metrics import (
    Congruence,
    MeanAbsoluteChange,
    MeanAbsoluteScaledChange,
    MeanSquaredChange,
    WassersteinChange,
)
from tests.data import Spy, panel, series

CV = ExpandingWindowSplitter([1, 2], initial_window=21)
MAC = MeanAbsoluteChange()


class Dice(BaseForecaster):
    """The last value plus standard normal noise, from a generator of choice."""

    _tags = {"requires-fh-in-fit": False}

    def __init__(self, source="numpy", options=None):
        self.source = source
        self.options = options
        super().__init__()

    def _fit(self, y, X, fh):
        draws = {
            "numpy": np.random.normal,
            "python": random.gauss,
            "own": np.random.default_rng((self.options or {}).get("seed")).normal,
            "torch": lambda: float(__import__("torch").randn(1)),
        }
        self.level_ = y.iloc[-1] + draws[self.source]()

    def _predict(self, fh, X):
        return pd.Series(self.level_, fh.to_absolute_index(self.cutoff), name="y")


def change(model, y=None, **options):
    y = series(24) if y is None else y
    return replicability(model, y, CV, metrics=MAC, **options).scores.iloc[0, 0]


def test_scores_are_the_mean_over_pairs_of_refits():
    y = panel()
    result = replicability({"dice": Dice()}, y, CV, n_seeds=3, by="series")
    table = result.vintages.to_frame()
    for name, own in table.groupby("unique_id"):
        scale = (
            y.loc[name, "y"].diff().abs().expanding().mean()[own["cutoff"]].to_numpy()
        )
        pairs = combinations(result.refits["dice"], 2)
        expected = np.mean([(own[a] - own[b]).abs() / scale for a, b in pairs])
        assert result.scores.loc[("dice", name)].item() == pytest.approx(expected)


def test_known_noise_is_recovered():
    result = replicability(
        Dice(), panel([24] * 10), CV, metrics=MeanSquaredChange(), n_seeds=8
    )
    assert result.scores.iloc[0, 0] == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize("source", ["numpy", "python", "own", "torch"])
def test_a_forecaster_without_a_seed_is_not_replicable(source):
    if source == "torch":
        pytest.importorskip("torch")
    assert change(Dice(source)) > 0.3
    assert change(OriginInterpolator(Dice(source))) > 0.3


def test_forked_workers_do_not_repeat_their_numbers():
    assert (
        change(
            Dice(),
            panel(),
            n_seeds=2,
            backend="multiprocessing",
            backend_params={"n_jobs": 2},
        )
        > 0.3
    )


def test_a_deterministic_forecaster_is_refitted_and_scores_0():
    Spy.fits.clear()
    result = replicability(Spy(), series(24), CV, n_seeds=3)
    assert len(Spy.fits) == 3 * 2
    assert result.scores.iloc[0, 0] == 0
    assert result.seeded == {"Spy": []}


def tree():
    steps = make_pipeline(StandardScaler(), ExtraTreeRegressor(random_state=1))
    return make_reduction(steps, window_length=5)


@pytest.mark.parametrize(
    "model",
    [
        Differencer() * tree(),
        OriginInterpolator(tree()),
        EnsembleForecaster([("tree", tree()), ("naive", NaiveForecaster())]),
        StableEnsemble([("tree", tree()), ("naive", NaiveForecaster())]),
        Dice("own", {"seed": 1}),
    ],
    ids=lambda model: type(model).__name__,
)
def test_fixed_seeds_are_replaced_at_any_depth(model):
    before = repr(model.get_params())
    first, again, other = (
        change(model, n_seeds=3, random_state=seed) for seed in (0, 0, 1)
    )
    assert 0 < first == again != other
    assert repr(model.get_params()) == before


class DiceWithSpread(Dice):
    _tags = {"capability:pred_int": True}

    def _predict_quantiles(self, fh, X, alpha):
        point = self._predict(fh, X)
        return pd.DataFrame({("y", level): point + level for level in alpha})


def test_distributions_that_only_shift_are_that_far_apart():
    metrics = {"points": MeanAbsoluteScaledChange(), "quantiles": WassersteinChange()}
    result = replicability(DiceWithSpread(), series(24), CV, metrics=metrics, n_seeds=2)
    points, quantiles = result.scores.iloc[0]
    assert quantiles == pytest.approx(points)
    assert len(result.vintages.levels) == 2


def test_pretraining_is_not_dropped():
    class Pretrained(Dice):
        state = "pretrained"

    with pytest.raises(ValueError, match="learned in pretrain"):
        change(Pretrained("own", {"seed": 1}))


def test_global_generators_are_left_as_they_were():
    def draws():
        return np.random.random(), random.random()

    np.random.seed(3)
    random.seed(3)
    expected = draws()
    np.random.seed(3)
    random.seed(3)
    assert change(Dice()) == change(Dice())
    assert draws() == expected


def test_failures_and_constant_histories_are_counted():
    y = panel()
    y.loc["s1", "y"] = 1000.0
    with pytest.warns(StabilityWarning) as caught:
        result = replicability(
            {"spy": Spy(fails_above=500), "dice": Dice()}, y, CV, n_seeds=2
        )
    assert "leaves out 2 cases" in str(caught[-1].message)
    assert result.scores.iloc[:, 1:].to_numpy().tolist() == [[8, 0], [0, 2]]
    assert set(result.vintages.failures["model"]) == {"spy_seed0", "spy_seed1"}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_seeds": 1}, ValueError, "n_seeds must be"),
        ({"metrics": WassersteinChange()}, ValueError, "has no quantiles"),
        ({"by": "seed"}, ValueError, "by must be one of"),
        ({"metrics": Congruence()}, TypeError, "cannot compare two refits"),
        (
            {"metrics": MeanAbsoluteChange(lag=2)},
            TypeError,
            "cannot compare two refits",
        ),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, error, message):
    Spy.fits.clear()
    with pytest.raises(error, match=message):
        replicability(Spy(), series(24), CV, **options)
    assert not Spy.fits
