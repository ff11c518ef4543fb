"""The model comparison's pipeline, on tiny data with the light models."""

import pytest

pytest.importorskip("statsforecast")
pytest.importorskip("matplotlib")

from benchmarks import comparison, comparison_models, comparison_page
from sktime_stability import StatsForecastPanel
from sktime_stability.datasets import make_sparse_demand

LIGHT = {
    name: comparison_models.statistical()[name] for name in ("Mean of 28", "Theta")
}


def test_page_gets_the_scores_and_keeps_its_prose(tmp_path):
    y = make_sparse_demand(2, 2, 84) + 1
    vintages = comparison.forecast(LIGHT, y, n_origins=5)
    (tmp_path / "_static").mkdir()
    path = tmp_path / "comparison.md"
    slots = "<!-- table: {} -->\nstale\n<!-- end of table -->\n"
    path.write_text(
        "".join(["Prose\n", *map(slots.format, ["updates", "Sparse", "retraining"])])
    )

    comparison_page.write(
        tmp_path, {"Sparse": vintages}, list(LIGHT), ["Mean of 28"], 2
    )

    sales, ends = y["y"].to_numpy().reshape(4, 84), [28, 35, 42, 49, 56]
    means = [sales[:, end - 28 : end].mean(axis=1) for end in ends]
    actuals = [sales[:, end : end + 28] for end in ends]
    wmape = sum(
        abs(a - m[:, None]).sum() / a.sum() for a, m in zip(actuals, means, strict=True)
    )
    mrd = sum(abs(means[i + 1] - means[i]).sum() / means[i].sum() for i in range(4))
    page = path.read_text("utf-8")
    assert f"| Mean of 28 | {wmape / 5:.3f} | {mrd / 4:.3f} |" in page
    assert page.startswith("Prose\n")
    assert "stale" not in page
    pictures = sorted(p.name for p in (tmp_path / "_static").iterdir())
    assert pictures == ["comparison_pareto.png", "comparison_sparse.png"]


class Frozen(StatsForecastPanel):
    def _update(self, y, X=None, update_params=True):
        # Moves on in time, with the values that it had.
        return self._fit(y.groupby(level=[0, 1]).shift(7).dropna(), X, self.fh)


def test_updates_are_checked():
    assert comparison.check_updates(LIGHT) == ["Mean of 28"]
    with pytest.raises(RuntimeError, match=r"\['frozen'\] ignore new data"):
        comparison.check_updates({"frozen": Frozen(LIGHT["Mean of 28"].model)})
