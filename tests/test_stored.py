"""What a release pickled still opens, and goes on as it would have in that release.

Each file holds objects saved by that release, and the results that it gave for them.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest

from sktime_stability.performance_metrics import MeanAbsoluteScaledChange
from sktime_stability.transformations import VintageInterpolator

FILES = sorted((Path(__file__).parent / "stored").glob("*.pickle.gz"))


@pytest.fixture(params=FILES, ids=lambda path: path.name)
def stored(request):
    return pickle.loads(gzip.decompress(request.param.read_bytes()))


def test_forecasters_take_the_next_update(stored, monkeypatch):
    if "anticipating" not in stored["forecasters"]:
        # Releases before 0.3.0 tuned a few series with no margin.
        monkeypatch.setattr("sktime_stability.transformations._tuner.CAUTION", 0.0)
    assert stored["forecasters"]
    for saved, expected in stored["forecasters"].values():
        forecast = pickle.loads(saved).update(stored["new"]).predict()
        np.testing.assert_allclose(np.ravel(forecast), expected, rtol=1e-9)


def test_vintages_open_whole(stored):
    saved, forecasts, score = stored["vintages"]
    vintages = pickle.loads(saved).select("last")
    assert (
        vintages.transform(VintageInterpolator(0)).to_frame()["last"].tolist()
        == forecasts
    )
    assert vintages.score(MeanAbsoluteScaledChange()).iloc[0, 0] == pytest.approx(score)
