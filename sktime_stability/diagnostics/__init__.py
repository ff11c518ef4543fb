"""Find which models and series jump, and why."""

from sktime_stability.diagnostics._jumps import jumpiest_series, largest_revisions
from sktime_stability.diagnostics._ranks import RankComparison, compare_ranks

__all__ = ["RankComparison", "compare_ranks", "jumpiest_series", "largest_revisions"]
