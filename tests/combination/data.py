import numpy as np

from sktime_stability import combination as c

AVERAGES = [
    c.MeanCombiner(),
    c.MedianCombiner(),
    c.TrimmedMeanCombiner(),
    c.WinsorizedMeanCombiner(),
]
LEARNED = [
    c.BatesGrangerCombiner(),
    c.InverseRankCombiner(),
    c.BestPickCombiner(),
    c.NewboldGrangerCombiner(),
    c.ConstrainedLeastSquaresCombiner(),
    c.StabilityAwareCombiner(penalty=0),
    c.EigenvectorCombiner(),
    c.EigenvectorCombiner(bias_correction=True, n_keep="auto"),
    c.OLSCombiner(),
    c.LADCombiner(),
    c.CompleteSubsetCombiner(),
    c.CompleteSubsetCombiner(subset_size=2, weighting="aicc"),
    c.ShrinkageCombiner(),
]
EVERY = [*AVERAGES, *LEARNED, c.AutoCombiner()]


def sample(seed=0, rows=61, members=4):
    """Biased forecasts of a random walk, with errors that move together."""
    rng = np.random.default_rng(seed)
    y = 50 + rng.normal(size=rows).cumsum()
    noise = rng.normal(size=(rows, members)) * rng.uniform(0.5, 2, members)
    return y[:, None] + noise + rng.normal(size=(rows, 1)) + rng.normal(size=members), y


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])
