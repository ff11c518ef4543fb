"""Origin interpolation of whole vintages, in which totals that add up go on doing so."""

import numpy as np

from sktime_stability._kernels.arrays import Floats, points_of
from sktime_stability._kernels.interpolation import Link, interpolate, links
from sktime_stability._kernels.quantiles import around, floored
from sktime_stability.vintages._basis import Basis


def calm(
    values: Floats,
    basis: Basis,
    weight: Floats | float,
    full: bool,
    band: Floats | float,
    floor: bool = True,
    linked: list[Link] | None = None,
) -> Floats:
    """Interpolate each series, then sum the items into the totals that were their sums.

    With `floor`, such a total's quantiles are not moved below 0. Later origins follow
    its spread as it was before that. A caller who calms the same rows often can keep
    their `links`, and pass them as `linked`.
    """
    earlier, bounds = basis.layout.earlier(), basis.layout.series_rows
    result = interpolate(
        values, linked or links(earlier, bounds, full), weight, full, band
    )
    if (
        basis.totals is None
        or len((sums := basis.totals.coherent(points_of(values))).rows) == 0
    ):
        return result
    if values.ndim == 2:
        # Quantiles do not add up, so a total's own spread goes around its new point.
        offsets = interpolate(
            values - values[:, :1], links(earlier, bounds, full), weight, full
        )
        result[sums.rows] = offsets[sums.rows]
        result = around(calm(points_of(values), basis, weight, full, band), result)
        if floor:
            result[sums.rows] = floored(result[sums.rows], values[sums.rows])
        return result
    result = sums.add_up(result)
    if not full or len(sums.rows) == len(basis.totals.rows):
        return result
    # A total that does not add up follows what was issued, which may be such a sum.
    is_sum = np.zeros(len(values), dtype=bool)
    is_sum[sums.rows] = True
    values, earlier = np.where(is_sum, result, values), np.where(is_sum, -1, earlier)
    return interpolate(values, links(earlier, bounds, full), weight, full, band)
