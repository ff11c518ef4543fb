"""Stabilizers against full interpolation with a fixed weight, at equal accuracy."""

import numpy as np
import pandas as pd
from sktime.performance_metrics.forecasting import MeanAbsoluteScaledError

from benchmarks.linear import PUBLISHED
from sktime_stability import Vintages
from sktime_stability import performance_metrics as pm
from sktime_stability.transformations import VintageInterpolator


def compare(
    vintages: Vintages, sp: int, pair: tuple[str, str] = ("sMAPE", "sMAPC")
) -> pd.DataFrame:
    """Scores, and each change measure over what a weight leaves of the model "base".

    A model that is more accurate than any weight is set against the most accurate one.
    """
    metrics = PUBLISHED | {
        "MASE": MeanAbsoluteScaledError(sp=sp),
        "MASC": pm.MeanAbsoluteScaledChange(sp=sp),
        "RMSSC": pm.MeanSquaredScaledChange(sp=sp, square_root=True),
        "top 1%": pm.TailScaledChange(quantile=0.99, sp=sp, pooled=True),
    }
    scores = vintages.score(metrics)[list(metrics)]
    weights = {f"{w:.2f}": VintageInterpolator(w) for w in np.linspace(0, 1, 21)}
    plain = vintages.select("base").transform(weights).score(metrics)
    error, change = pair
    # Only from the most accurate weight onward is calm bought with accuracy.
    plain = plain.iloc[plain[error].argmin() :]
    for measure in (change, "RMSSC", "top 1%"):
        left = np.interp(scores[error], plain[error], plain[measure])
        scores[f"{measure} / full"] = scores[measure] / left
    scores[list(PUBLISHED)] *= 100
    return scores
