"""What all plots share: axes, colours, time, and names that stay text.

matplotlib is imported only when a plot is drawn.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sktime_stability._checks import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any

INK, GREY, BLUE, ORANGE = "#1a1a1a", "#8c8c8c", "#1f6fb2", "#d95f02"
_COLOURS = [BLUE, ORANGE, "#1b9e77", "#c9308a", "#7557b3", "#d9a400"]
_COLOURS += ["#56b4e9", "#8c510a", "#8ab833", "#f4a3a8", "#14425a", "#a6a6a6"]
N_COLOURS = len(_COLOURS)
_MARKERS = "os^DvPX"
LONGEST_NAME = 32
_HEADROOM = 0.1
_HUGE = 1e12
_FEW_TIMES = 16
_SHORT_SPAN = np.timedelta64(100, "D")
_LETTER_INCHES, _SMALL_LETTER_INCHES = 0.1, 0.06
_KEY_INCHES, _X_LABEL_INCHES = 0.5, 0.42
_MOST_BELOW = 8


def new_axes(n_columns: int = 1, height: float = 3.8) -> Any:
    """One axes, or a row of them, on a new pyplot figure."""
    require("matplotlib", "Plotting")
    import matplotlib.pyplot as plt

    size = (7.5 if n_columns == 1 else 10, height)
    return plt.subplots(1, n_columns, figsize=size, layout="constrained")[1]


def prepare(ax: Axes | None, height: float = 3.8) -> Axes:
    """The axes to draw on, with a light frame."""
    ax = new_axes(height=height) if ax is None else ax
    if not hasattr(ax, "spines"):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(color="#ebebeb")
    return ax


def colour(number: int) -> str:
    """The colour of the model with this number."""
    return _COLOURS[number % N_COLOURS]


def look(number: int) -> dict[str, Any]:
    """A colour and a marker, which tell 84 models apart."""
    return {"color": colour(number), "marker": _MARKERS[number % len(_MARKERS)]}


def name_of(key: Any) -> str:
    """A model's name, or a series' with the levels of its hierarchy joined."""
    return " / ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def text(key: Any, longest: int = LONGEST_NAME) -> str:
    """A name as matplotlib will draw it letter for letter, shortened in the middle."""
    import matplotlib as mpl

    name = "".join(c if c.isprintable() else " " for c in name_of(key))
    if len(name) > longest:
        name = f"{name[: longest // 2 - 1]}…{name[-longest // 2 :]}"
    return name.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else name


def title(ax: Axes, words: str) -> None:
    """Give a plot its title."""
    ax.set_title(words, fontsize="medium")


def inches(ax: Axes) -> float:
    """The width of the axes, before the figure is laid out."""
    return float(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi)


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], inside: bool = False) -> None:
    """Name artists: inside the plot, in a row above the data, or else to its right.

    A few names that would take half of a narrow plot's width go below it.
    """
    from matplotlib.transforms import ScaledTranslation

    place: dict[str, Any] = {
        "loc": "upper left",
        "bbox_to_anchor": (1.01, 1),
        "ncols": -(-len(entries) // 16),
    }
    width = _KEY_INCHES + _SMALL_LETTER_INCHES * max(len(name) for _, name in entries)
    if inside:
        place |= {"bbox_to_anchor": None, "ncols": len(entries)}
        place |= {"borderaxespad": 0.1, "columnspacing": 1.2}
        headroom(ax)
    elif inches(ax) < 2 * width and len(entries) <= _MOST_BELOW:
        down = ScaledTranslation(0, -_X_LABEL_INCHES, ax.figure.dpi_scale_trans)
        place |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
        place |= {"bbox_transform": ax.transAxes + down, "labelspacing": 0.2}
    artists, labels = zip(*entries, strict=True)
    drawn = ax.legend(
        artists,
        [""] * len(labels),
        fontsize="small",
        frameon=False,
        **place,
    )
    # Set afterwards, since matplotlib drops a label that starts with "_".
    for label, words in zip(drawn.get_texts(), labels, strict=True):
        label.set_text(words)


def headroom(ax: Axes) -> None:
    """Leave room above the data. set_ylim would stop a shared axis from growing later."""
    low, high = ax.dataLim.intervaly
    ax.update_datalim([(0, high + _HEADROOM * (high - low))], updatex=False)
    ax.autoscale_view(scalex=False)


def positions(times: pd.Index) -> np.ndarray:
    """Times as matplotlib places them: periods at their start, dates on the local clock."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex):
        times = times.tz_localize(None)
    return times.to_numpy()


def time_label(time: Any) -> str:
    """A date, period or integer, as briefly as is exact."""
    if isinstance(time, pd.Timestamp):
        return str(time.tz_localize(None)).removesuffix(":00").removesuffix(" 00:00")
    # A weekly period is written as its first and last day.
    return str(time).split("/")[0]


def time_axis(ax: Axes, times: pd.Index) -> None:
    """Put readable ticks on the x axis, which spans these times."""
    from matplotlib import dates, ticker

    times = times.unique().sort_values()
    at = positions(times)
    if times.dtype.kind in "iu":
        ax.xaxis.set_major_locator(ticker.MaxNLocator(7, integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter("{x:.0f}")
    elif len(at) > _FEW_TIMES and at[-1] - at[0] > _SHORT_SPAN:
        locator = dates.AutoDateLocator(minticks=3, maxticks=8)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        # A calendar's ticks would fall between a few months, or collide at a month's end.
        labels = [time_label(time) for time in times]
        room = _LETTER_INCHES * (max(map(len, labels)) + 3)
        gap = (at[-1] - at[0]) * (room / inches(ax))
        shown = [0]
        for number in range(1, len(at)):
            if at[number] - at[shown[-1]] >= gap:
                shown.append(number)
        ax.set_xticks(at[shown], [labels[number] for number in shown])


def plain_numbers(axis: Any, percent: bool = False, signed: bool = False) -> None:
    """Write an axis' values in full and alike, with no offset to add in one's head."""
    factor, unit = (100, "%") if percent else (1, "")

    def write(value: float, _: Any) -> str:
        ticks = factor * np.append(axis.get_majorticklocs(), value)
        slack = 1e-4 * np.ptp(ticks)
        fits = (d for d in range(7) if np.abs(ticks.round(d) - ticks).max() <= slack)
        digits = next(fits, None) if np.abs(ticks).max() < _HUGE else None
        form = ".6g" if digits is None else f",.{digits}f"
        value = factor * value if abs(factor * value) > slack else 0.0
        words = format(value, f"+{form}" if signed and value else form)
        return words.replace("-", "\N{MINUS SIGN}") + unit

    axis.set_major_formatter(write)
